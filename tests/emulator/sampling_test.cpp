#include <gmock/gmock.h>

#include <random>

#include "tests/emulator/support.h"

namespace warpmark::emulator {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t budget = 1'000'000;

Module module_of(const std::string& body) {
  return load_module(compile_to_ptx(
      "extern \"C\" __global__ void k(const float* x, float* y, long n, int m) {" + body + "}"));
}

// With buffers of `n` floats, of which only the heads exist.
SampleReport sample(const std::string& body, Dim3 grid, Dim3 block, std::int64_t n, int m = 0) {
  std::vector<float> heads = random_floats(4 * tile_bytes / sizeof(float), 1);
  const std::array<std::uint64_t, 2> addresses{1ULL << 44, 1ULL << 45};
  TestLaunch launch(grid, block);
  launch.with(addresses[0], addresses[1], n, m);
  for (const std::size_t i : {0, 1}) {
    launch.settings().memory.push_back(
        {.base = reinterpret_cast<std::byte*>(heads.data()) + i * 2 * tile_bytes,
         .size_bytes = n * sizeof(float),
         .name = i == 0 ? "x" : "y",
         .address = addresses.at(i)});
  }
  return module_of(body).sample("k", launch.settings(), budget);
}

Fault fault_of(const SampleReport& report) {
  return report.launch.fault.value_or(Fault{FaultKind::invalid_launch, "there is no fault"});
}

TEST(Sampling, CountsWhatTheWholeLaunchDoes) {
  const std::array bodies{
      // A grid that is far larger than its work.
      "long i = blockIdx.x * 128L + threadIdx.x; if (i < m * 9) y[i] = expf(x[i]) / m;",
      "for (long i = blockIdx.x * 128L + threadIdx.x; i < n; i += gridDim.x * 128L) y[i] = x[i] + "
      "i % m;",
      // Work that grows from block to block, and from turn to turn.
      "float s = 0; for (int j = 0; j < blockIdx.x; ++j) s += x[j * 5 + threadIdx.x];"
      "y[blockIdx.x * 128 + threadIdx.x] = s;",
      "if (blockIdx.x > 3) return; float s = 0;"
      "for (int a = 0; a < m; ++a) for (int b = a; b > 0; --b) s += x[a + b + threadIdx.x];"
      "y[blockIdx.x * 128 + threadIdx.x] = s;",
      // Barriers in the loop, and a branch that changes half way.
      "__shared__ float t[128]; float s = 0;"
      "for (int a = 0; a < m; ++a) { t[threadIdx.x] = x[a * 128 + threadIdx.x]; __syncthreads();"
      "  if (a > m / 2) s += x[a] * t[threadIdx.x * 2 % 128]; __syncthreads(); }"
      "y[blockIdx.x * 128 + threadIdx.x] = s;"};
  std::mt19937 random(7);
  for (const char* body : bodies) {
    Module module = module_of(body);
    for (int trial = 0; trial < 3; ++trial) {
      const auto blocks = static_cast<std::uint32_t>(100 + random() % 300);
      const int m = static_cast<int>(100 + random() % 300);
      const std::int64_t n = 1'000'000 + static_cast<std::int64_t>(random() % 1'000'000);
      std::vector<float> x(n);
      std::vector<float> y(n);
      TestLaunch launch({blocks}, {128});
      const Counters whole = launch.with(x, y, n, m).run(module);
      const SampleReport report = module.sample("k", launch.settings(), budget);
      ASSERT_FALSE(report.launch.fault) << fault_of(report).message;
      for (const auto field :
           {&Counters::warp_instructions, &Counters::global_sectors, &Counters::flops,
            &Counters::shared_wavefronts, &Counters::longest_warp_instructions}) {
        const auto expected = static_cast<double>(whole.*field);
        EXPECT_NEAR(static_cast<double>(report.launch.counters.*field), expected, 0.1 * expected)
            << body << " with " << blocks << " blocks and m = " << m;
      }
    }
  }
}

TEST(Sampling, CutsALoopOfBillionsOfTurnsShort) {
  constexpr std::int64_t n = 6'000'000'000;
  const SampleReport report =
      sample("for (long i = threadIdx.x; i < n; i += 32) y[i] = x[i];", {1}, {32}, n);
  ASSERT_FALSE(report.launch.fault) << fault_of(report).message;
  EXPECT_EQ(report.launch.counters.global_requested_bytes, 8 * n);
  EXPECT_EQ(report.launch.counters.footprint_bytes, 8 * n);
  EXPECT_LT(report.instructions_run, 2000);
}

TEST(Sampling, CountsASecondPassOverTheSameBytes) {
  constexpr std::int64_t n = 1 << 28;
  const SampleReport report = sample(
      "float s = 0; for (long i = threadIdx.x; i < n; i += 32) s += x[i];"
      "for (long i = threadIdx.x; i < n; i += 32) y[i] = x[i] / s;",
      {1}, {32}, n);
  EXPECT_NEAR(static_cast<double>(report.launch.counters.reread_bytes), 4 * n, 0.001 * n);
}

TEST(Sampling, FindsFaultsAtTheEndOfTheGridAndOfALoop) {
  constexpr std::int64_t n = 3'000'000'000;
  const Fault in_grid = fault_of(
      sample("int i = blockIdx.x * 1000 + threadIdx.x; y[i] = 1;", {3'000'000}, {1000}, n));
  EXPECT_EQ(in_grid.kind, FaultKind::illegal_address);
  EXPECT_THAT(in_grid.message, HasSubstr("before the start of y"));
  const Fault in_loop =
      fault_of(sample("for (long i = threadIdx.x; i <= n; i += 32) y[i] = 1;", {1}, {32}, n));
  EXPECT_EQ(in_loop.kind, FaultKind::illegal_address);
  EXPECT_THAT(in_loop.message, HasSubstr("just past the end of y"));
  // A branch on values that has ended again changes nothing.
  EXPECT_EQ(fault_of(sample("if (x[0] > 0) y[0] = sinf(x[1]); y[n] = 1;", {1}, {32}, n)).kind,
            FaultKind::illegal_address);
}

TEST(Sampling, HoldsNoFaultAgainstAKernelThatValuesCouldSpare) {
  for (const char* body :
       {"y[(long)(x[0] * 1e12f)] = 1;", "if (x[0] != 12345) y[n] = 1;",
        "long i = 0; if (x[0] != 12345) { y[1] = sinf(x[1]); i = n; } y[i] = 1;",
        "if (x[0] != 12345) __trap();", "long i = n - 100; while (x[i] != 12345) ++i; y[0] = i;",
        // Skipped turns leave `left` too high.
        ("long left = n / 2; for (long i = 0; i < n; ++i) { if (i & 1) { --left; y[0] = sinf(i); } "
         "}"
         "y[left * 4] = 1;")}) {
    const Fault fault = fault_of(sample(body, {1}, {32}, 1 << 30));
    EXPECT_EQ(fault.kind, FaultKind::unsupported) << body << ": " << fault.message;
    EXPECT_THAT(fault.message, HasSubstr("made-up values")) << body;
  }
}

TEST(Sampling, GivesUpWhereItCannotCount) {
  EXPECT_THAT(fault_of(sample("long i = 0; while (i < n && x[i] != 12345) ++i; y[0] = i;", {1},
                              {32}, 1 << 30))
                  .message,
              HasSubstr("a long loop whose end cannot be worked out"));
  EXPECT_THAT(
      fault_of(sample("while (((volatile float*)y)[0] != 12345) {}", {2}, {32}, 1 << 30)).message,
      HasSubstr("wait for each other"));
}

TEST(Sampling, IsCertainOfWritesOnlyIfNoValueDecidesThem) {
  const std::string index = "long i = blockIdx.x * 256L + threadIdx.x;";
  const SampleReport plain = sample(index + "y[i] = x[i];", {1000}, {256}, 1 << 30);
  EXPECT_TRUE(plain.are_writes_certain);
  EXPECT_THAT(plain.most_written_bytes,
              testing::ElementsAre(testing::Pair(1ULL << 45, 1000 * 256 * 4)));
  EXPECT_FALSE(
      sample(index + "if (x[i] > 5) y[i] = 1;", {1000}, {256}, 1 << 30).are_writes_certain);
}

TEST(Counters, KnowWhichSharedLoadsCanBeJoined) {
  const auto counters_with_stride = [](int stride_bytes) {
    Module module = load_module(kernel_around(
        ".shared .align 16 .b32 tile[2048]; mov.u32 %r2, tile; mad.lo.u32 %r2, %lane, " +
        std::to_string(stride_bytes) +
        ", %r2; ld.shared.u32 %r0, [%r2]; ld.shared.u32 %r1, [%r2+4];"));
    std::vector<float> data(1);
    return TestLaunch({}, {32}).with(data).run(module);
  };
  EXPECT_EQ(counters_with_stride(64).shared_wavefronts, 32);
  EXPECT_EQ(counters_with_stride(64).joined_wavefronts, 16);
  EXPECT_EQ(counters_with_stride(68).joined_wavefronts, 0);
}

}  // namespace
}  // namespace warpmark::emulator
