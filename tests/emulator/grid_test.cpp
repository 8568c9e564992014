// How blocks are scheduled: on several threads, beside each other, and within a budget.

#include <gmock/gmock.h>

#include <cstring>

#include "tests/emulator/support.h"

namespace warpmark::emulator {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Grid, SynchronisesInACooperativeLaunchOnly) {
  Module module = load_module(compile_to_ptx(R"(
    #include <cooperative_groups.h>
    extern "C" __global__ void k(int* x, int skips_sync) {
      const auto grid = cooperative_groups::this_grid();
      const int i = grid.thread_rank(), n = grid.size();
      for (int step = 0; step < 3; ++step) {
        const int next = x[(i + 64) % n];
        if (step != 1 || !skips_sync) grid.sync();
        x[i] = next;
        grid.sync();
      }
    })"));
  std::vector<int> x(20 * 64);
  const auto rotate = [&](bool is_cooperative, int skips_sync) {
    for (int i = 0; i < 20 * 64; ++i) x[i] = i;
    TestLaunch launch({20}, {64});
    launch.settings().is_cooperative = is_cooperative;
    return launch.with(x, skips_sync).report(module);
  };
  const LaunchReport report = rotate(true, 0);
  ASSERT_FALSE(report.fault) << report.fault->message;
  EXPECT_TRUE(report.findings.empty());
  for (int i = 0; i < 20 * 64; ++i) ASSERT_EQ(x[i], (i + 3 * 64) % (20 * 64));
  EXPECT_TRUE(rotate(true, 1).findings.at(0).can_change_result);
  EXPECT_THAT(rotate(false, 0).fault.value().message, HasSubstr("cudaLaunchCooperativeKernel"));
}

TEST(Grid, ABlockMayWaitForALaterOne) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(volatile int* ready, int* x) {
      const int b = blockIdx.x;
      __shared__ int go;
      do {
        __syncthreads();
        if (threadIdx.x == 0) go = b == gridDim.x - 1 || ready[b + 1];
        __syncthreads();
      } while (!go);
      if (threadIdx.x != 0) return;
      x[b] = x[b + 1] + 1;
      __threadfence();
      ready[b] = 1;
    })"));
  std::vector<int> ready(6);
  std::vector<int> x(6);
  const LaunchReport report = TestLaunch({5}, {64}).with(ready, x).report(module);
  EXPECT_FALSE(report.fault);
  EXPECT_TRUE(report.findings.empty());
  EXPECT_THAT(x, testing::ElementsAre(5, 4, 3, 2, 1, 0));
}

TEST(Grid, ABarrierOfTheKernelsOwnTakesFewPollsAndCannotHang) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(unsigned* arrivals, unsigned blocks) {
      for (unsigned step = 1; step <= 50; ++step) {
        if (threadIdx.x == 0) atomicAdd(arrivals, 1);
        if (threadIdx.x == 0) while (*(volatile unsigned*)arrivals < step * blocks) {}
        __syncthreads();
      }
    })"));
  std::vector<unsigned> arrivals(1);
  const Counters counters = TestLaunch({40}, {64}).with(arrivals, 40U).run(module);
  EXPECT_EQ(arrivals[0], 50U * 40);
  EXPECT_LT(counters.longest_warp_global_loads, 50U * 32);
  arrivals[0] = 0;
  const Fault fault = TestLaunch({40}, {64}).with(arrivals, 41U).fault(module);
  EXPECT_EQ(fault.kind, FaultKind::endless);
  EXPECT_THAT(fault.message, StartsWith("answer.cu:5: endless wait"));
}

TEST(Grid, EndlessKernelsEndOnTheBudget) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void loops(unsigned* x) { for (unsigned i = 0; i != x[1]; i += 2) x[0] += i; }
    extern "C" __global__ void meets(unsigned* x) { for (unsigned i = 0; i != x[1]; i += 2) __syncthreads(); }
    extern "C" __global__ void waits(volatile unsigned* x) { while (x[1] % 2 == 1) {} })"));
  int line = 2;
  for (const char* kernel : {"loops", "meets", "waits"}) {
    std::vector<unsigned> x{0, 100};
    TestLaunch launch({3}, {64});
    launch.with(x).settings().block_instruction_budget = 100'000;
    EXPECT_FALSE(launch.report(module, kernel).fault);
    x[1] = 101;
    const Fault fault = launch.fault(module, kernel);
    EXPECT_EQ(fault.kind, FaultKind::endless);
    EXPECT_THAT(fault.message, AllOf(StartsWith("answer.cu:" + std::to_string(line++)),
                                     HasSubstr("budget of 100000")));
  }
}

TEST(Grid, AMatrixProductCountsForItsWorkInTheBudget) {
  Module module = load_module(compile_to_ptx(R"cu(
    extern "C" __global__ void k(float* y, int steps) {
      float a = 0, b = 0, c = 0, d = 0;
      for (int i = 0; i < steps; ++i) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, "
                     "{%0,%1,%2,%3};" : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "r"(i));
      }
      y[threadIdx.x] = a + b + c + d;
    })cu"));
  const auto ends = [&](int steps) {
    std::vector<float> y(32);
    TestLaunch launch({1}, {32});
    launch.with(y).with(steps).settings().block_instruction_budget = 1'000'000;
    return !launch.report(module).fault;
  };
  EXPECT_TRUE(ends(10'000));
  EXPECT_FALSE(ends(50'000));
}

TEST(Grid, ALateBlockThatTakesFarLongerThanTheFirstStillEnds) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(unsigned* y) {
      unsigned state = 1;
      for (int i = 0; i < (blockIdx.x == 255 ? 8000000 : 5000); ++i) state ^= (state >> 3) + i;
      y[blockIdx.x] = state | 1;
    })"));
  std::vector<unsigned> y(256);
  TestLaunch launch({256}, {1});
  launch.with(y).settings().host_threads = 4;
  EXPECT_FALSE(launch.report(module).fault);
  EXPECT_THAT(y, testing::Each(testing::Ne(0U)));
}

TEST(Grid, PrintfWritesInOrderAndIsCut) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(float x) {
      printf("%d %s|%5.2f|%-3u|%llx|%c|%*d|100%%|%n\n", -(int)blockIdx.x, "text", x, threadIdx.x,
             1ull << 40, 'z', 3, 7);
    })"));
  EXPECT_EQ(TestLaunch({2}, {1}).with(1.5F).report(module).printed,
            "0 text| 1.50|0  |10000000000|z|  7|100%|%n\n"
            "-1 text| 1.50|0  |10000000000|z|  7|100%|%n\n");
  EXPECT_EQ(TestLaunch({2}, {512}).with(1.5F).report(module).printed.size(), max_printed_bytes);
}

TEST(Grid, PrintfCutsAnIntegerToItsSize) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(int x) { printf("%x %hx %hhx %d %hd", x, x, x, x, 0x18000); })"));
  EXPECT_EQ(TestLaunch({1}, {1}).with(-2).report(module).printed, "fffffffe fffe fe -2 -32768");
}

// Enough work for threads to start. `twist` adds something in a late block.
const char* const busy_source = R"(
  extern "C" __global__ void k(const float* in, float* out, float* sums, int twist) {
    __shared__ volatile float s[64];
    const int b = blockIdx.x, t = threadIdx.x;
    float value = in[b * 64 + t];
    for (int i = 0; i < 600; ++i) value = value * 0.999f + 0.001f * i;
    s[t] = value;
    out[b * 64 + t] = s[twist == 1 && b >= 150 ? t ^ 1 : t];
    atomicAdd(sums + t % 2, value);
    if (b < 150 || t != 0) return;
    if (twist == 2 && b == 200) out[100 * 64] = 5;
    if (twist == 3) out[b * 110] = 5;
    if (twist == 4) out[b * 64] = atomicAdd(sums + 2, 1);
    if (twist == 5) printf("%d ", b);
    if (twist == 6) sums[b] = value;
    if (twist == 7 && b == 200) { atomicAdd(sums + 3, 1); out[b * 64] = __ldcg(sums + 3); }
  })";

std::string summary_of(Module& module, int twist, unsigned threads) {
  std::vector<float> in = random_floats(256 * 64, 3);
  std::vector<float> out(in.size());
  std::vector<float> sums(256);
  TestLaunch launch({256}, {64});
  launch.with(in, out, sums, twist).settings().host_threads = threads;
  const LaunchReport report = launch.report(module);
  if (!report.fault) {
    EXPECT_GT(report.counters.warp_instructions, 1'000'000) << "too little work for five threads";
  }
  std::string summary = report.printed + (report.fault ? report.fault->message : "");
  for (const Hazard& finding : report.findings) summary += finding.message;
  const auto digest = [&](const void* bytes, std::size_t size_bytes) {
    const std::string_view text(static_cast<const char*>(bytes), size_bytes);
    summary += " " + std::to_string(std::hash<std::string_view>{}(text));
  };
  digest(out.data(), out.size() * sizeof(float));
  digest(sums.data(), sums.size() * sizeof(float));
  digest(&report.counters, sizeof(Counters));
  return summary;
}

TEST(Grid, NothingDependsOnTheNumberOfThreadsOrTheHostsVectors) {
  const std::string ptx = compile_to_ptx(busy_source);
  Module module = load_module(ptx);
  Module plain = load_module(ptx, HostVectors::baseline);
  const std::array expected = {" ",
                               "answer.cu:8: warp-synchronous code: block (150,0,0)",
                               "answer.cu:11: race between blocks: block (200,0,0)",
                               "answer.cu:12: out-of-bounds write of 4 bytes by block (150,0,0)",
                               " ",
                               "150 151 152 ",
                               " ",
                               " "};
  for (int twist = 0; twist < std::ssize(expected); ++twist) {
    const std::string alone = summary_of(module, twist, 1);
    EXPECT_THAT(alone, StartsWith(expected[twist]));
    EXPECT_THAT((std::array{summary_of(module, twist, 2), summary_of(module, twist, 5),
                            summary_of(plain, twist, 0)}),
                Each(alone))
        << twist;
  }
}

}  // namespace
}  // namespace warpmark::emulator
