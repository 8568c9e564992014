// Each mistake that the sanitizer finds, beside the same code without the mistake.

#include <gmock/gmock.h>

#include "tests/emulator/support.h"

namespace warpmark::emulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using enum HazardKind;
using namespace std::string_literals;

// The body starts on line 1, and has the mistake where `wrong` is set.
class Kernel {
 public:
  explicit Kernel(const std::string& body, Dim3 grid = {}, Dim3 block = {64})
      : module_(load_module(compile_to_ptx(
            R"(extern "C" __global__ void k(const float* in, float* out, unsigned* flags, int wrong) {
               __shared__ __align__(16) float s[128]; const int t = threadIdx.x, b = blockIdx.x;
               #line 1 "answer.cu"
            )" +
            body + "\n}"))),
        grid_(grid),
        block_(block) {}

  std::vector<Hazard> findings(bool wrong) {
    out.assign(256, 0);
    std::vector<unsigned> flags(4);
    LaunchReport report =
        TestLaunch(grid_, block_).with(in, out, flags, int{wrong}).report(module_);
    if (report.fault) throw std::runtime_error(report.fault->message);
    return std::move(report.findings);
  }

  std::vector<std::string> messages(bool wrong) {
    std::vector<std::string> all;
    for (const Hazard& finding : findings(wrong)) all.push_back(finding.message);
    return all;
  }

  // Both check the control too, and return the first finding's message.
  std::string expect_error(HazardKind kind) { return expect(kind, true); }
  std::string expect_warning(HazardKind kind) { return expect(kind, false); }

  std::vector<float> in = random_floats(256, 1);
  std::vector<float> out;

 private:
  std::string expect(HazardKind kind, bool can_change_result) {
    EXPECT_THAT(messages(false), IsEmpty());
    const std::vector<Hazard> found = findings(true);
    if (found.empty()) throw std::runtime_error("nothing was found");
    EXPECT_EQ(found[0].kind, kind) << found[0].message;
    EXPECT_EQ(found[0].can_change_result, can_change_result) << found[0].message;
    return found[0].message;
  }

  Module module_;
  Dim3 grid_;
  Dim3 block_;
};

TEST(Findings, AnUninitialisedReadThatReachesTheOutput) {
  // fmaxf drops the NaN that the emulator reads, so the output alone would not show it.
  Kernel kernel(R"(if (t < 64 - wrong) s[t] = in[t];
    __syncthreads();
    out[t] = fmaxf(s[t], 0);)");
  EXPECT_EQ(
      kernel.expect_error(uninitialised_read),
      "answer.cu:3: uninitialised shared memory: block (0,0,0) thread (63,0,0) reads byte 252 "
      "of shared variable 's', which no thread has written; the result depends on it");
  // What is left in memory is the first run's result.
  EXPECT_EQ(kernel.out[63], 0);
  EXPECT_EQ(kernel.out[62], std::max(kernel.in[62], 0.0F));
}

TEST(Findings, AnUninitialisedReadThatIsDiscardedIsNone) {
  Kernel kernel(R"(if (t < 4) s[t] = in[t];
    __syncthreads();
    float sum = s[t % 32];
    for (int offset = 2; offset > 0; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
    if (t == 0) out[0] = sum;
    if (wrong && t == 0) out[1] = fminf(s[100], 0);)");
  EXPECT_THAT(kernel.expect_error(uninitialised_read), StartsWith("answer.cu:6: "));
  EXPECT_EQ(kernel.findings(true).size(), 1);
}

TEST(Findings, AtomicsOnSharedMemoryThatWasNotCleared) {
  Kernel(R"(if (t < 4 && !wrong) s[t] = 0;
    __syncthreads();
    atomicAdd(&s[t % 4], in[t]);
    __syncthreads();
    out[t] = s[t % 4];)")
      .expect_error(uninitialised_read);
}

TEST(Findings, HalfOfAWordCanBeUninitialised) {
  Kernel(R"(short* halves = (short*)s;
    if (t % 2 == 0 || !wrong) halves[t] = t;
    __syncthreads();
    out[t] = halves[t];)")
      .expect_error(uninitialised_read);
}

TEST(Findings, AReadThatTheEmulatorsOrderHappensToGetRight) {
  Kernel kernel(R"(if (t == 0) s[0] = in[0];
    if (!wrong) __syncthreads();
    out[t] = s[0];)");
  EXPECT_EQ(kernel.expect_error(shared_race),
            "answer.cu:3: race between warps: block (0,0,0) thread (32,0,0) reads byte 0 of shared "
            "variable 's', which thread (0,0,0) writes at answer.cu:1 with no barrier between; the "
            "result depends on it");
  EXPECT_EQ(kernel.out[63], kernel.in[0]);
}

TEST(Findings, AWriteThatCouldOvertakeARead) {
  EXPECT_THAT(
      Kernel(R"(s[t] = in[t];
    __syncthreads();
    out[t] = s[63];
    if (!wrong) __syncthreads();
    s[t] = 0;)")
          .expect_error(shared_race),
      AllOf(StartsWith("answer.cu:3: "), HasSubstr("thread (63,0,0) writes at answer.cu:5")));
}

TEST(Findings, RacesAreSeenInScatteredAndWideAccesses) {
  Kernel(R"(s[t] = s[t + 64] = 0;
    __syncthreads();
    if (t < 32) ((float4*)s)[t * 5 % 32] = ((const float4*)in)[t];
    if (!wrong) __syncthreads();
    if (t >= 32) out[t] = s[t * 4 % 128 + 3];)")
      .expect_error(shared_race);
}

TEST(Findings, ALostUpdateBetweenWarps) {
  Kernel(R"(if (t == 0) s[0] = 0;
    __syncthreads();
    if (t % 32 == 0) { if (wrong) s[0] += in[t]; else atomicAdd(s, in[t]); }
    __syncthreads();
    out[t] = s[0];)")
      .expect_error(shared_race);
}

TEST(Findings, ClearingASumWhileOtherWarpsAddToIt) {
  Kernel(R"(if (t == 0) s[0] = 0;
    if (!wrong) __syncthreads();
    atomicAdd(s, in[t]);
    __syncthreads();
    out[t] = s[0];)")
      .expect_error(shared_race);
}

TEST(Findings, RacingWritesMatterOnlyIfTheyDifferAndAreRead) {
  const std::string read_back = "; __syncthreads(); out[t] = s[0];";
  Kernel("if (t == 0 || wrong) s[0] = in[t]" + read_back).expect_error(shared_race);
  EXPECT_THAT(Kernel("if (t == 0 || wrong) s[0] = in[0]" + read_back).expect_warning(shared_race),
              HasSubstr("the value is the same either way"));
  EXPECT_THAT(
      Kernel("s[t == 0 || !wrong ? t : 127] = in[t]" + read_back).expect_warning(shared_race),
      HasSubstr("it did not change the result here"));
}

TEST(Findings, EqualWritesBeforeABarrierDoNotSpoilALaterAtomic) {
  Kernel(R"(if (t < 32 || wrong) s[t % 32] = 0;
    __syncthreads();
    atomicAdd(&s[t % 32], 1);
    __syncthreads();
    out[t] = s[t % 32];)",
         {}, {128})
      .expect_warning(shared_race);
}

TEST(Findings, ARacingReadThatIsDiscardedIsAWarning) {
  EXPECT_THAT(Kernel(R"(s[t] = in[t];
    __syncthreads();
    if (t >= 32) s[t] = 1;
    if (!wrong) __syncthreads();
    if (t < 32) out[t] = __shfl_sync(~0u, s[t * 2], 0);)")
                  .expect_warning(shared_race),
              HasSubstr("it did not change the result here"));
}

TEST(Findings, ADiscardedReadCastsNoDoubtOnTheWritersOwn) {
  Kernel(R"(if (t == 0) s[0] = 1;
    __syncthreads();
    const float next = s[0] + __shfl_sync(~0u, in[t], 0);
    if (!wrong) __syncthreads();
    if (t == 32) s[0] = next;
    __syncthreads();
    out[t] = s[0];)")
      .expect_warning(shared_race);
}

TEST(Findings, WarpSynchronousCodeIsAWarning) {
  EXPECT_THAT(Kernel(R"(volatile float* v = s;
    v[t] = in[t];
    __syncthreads();
    if (t < 32) for (int offset = 32; offset > 0; offset /= 2) {
      const float sum = v[t] + v[t + offset];
      if (!wrong) __syncwarp();
      v[t] = sum;
      if (!wrong) __syncwarp();
    }
    if (t == 0) out[0] = v[0];)")
                  .expect_warning(warp_synchronous),
              AllOf(StartsWith("answer.cu:5: "), HasSubstr("reads what thread (16,0,0) wrote")));
}

TEST(Findings, NamedBarriersOrderTheirWarps) {
  Kernel(
      R"(if (t < 32) { s[t] = in[t]; if (!wrong) asm volatile("bar.arrive 1, 64;" ::: "memory"); }
    if (t >= 64) { if (!wrong) asm volatile("bar.sync 1, 64;" ::: "memory"); out[t] = s[t - 64]; })",
      {1}, {96})
      .expect_error(shared_race);
}

const std::string copy_then = R"(s[t] = s[t + 64] = 0; __syncthreads();
  for (int half = 0; half < 128; half += 64)
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;"
                 :: "r"((unsigned)__cvta_generic_to_shared(s + half + t)), "l"(in + half + t) : "memory");
  )";

TEST(Findings, ACopyMustBeWaitedFor) {
  EXPECT_THAT(Kernel(copy_then + R"(asm volatile("cp.async.wait_group 1;" ::: "memory");
    __syncthreads();
    out[t] = s[63 - t + 64 * wrong];)")
                  .expect_error(unfinished_copy),
              StartsWith("answer.cu:7: unfinished copy"));
}

TEST(Findings, TheWaitForAnotherWarpsCopyMustComeBeforeTheBarrier) {
  Kernel(copy_then + R"(if (wrong) __syncthreads();
    asm volatile("cp.async.wait_all;" ::: "memory");
    if (!wrong) __syncthreads();
    if (t >= 32) out[t] = s[t - 32];)")
      .expect_error(shared_race);
}

TEST(Findings, BlocksThatWriteOneElement) {
  EXPECT_EQ(
      Kernel("if (t == 0) out[wrong ? 2 : b] = in[b];", {2}).expect_error(global_race),
      "answer.cu:1: race between blocks: block (1,0,0) thread (0,0,0) writes byte 8 of buffer "
      "1, which block (0,0,0) thread (0,0,0) writes at answer.cu:1 with no synchronisation "
      "between; the result depends on it");
  Kernel("if (b == 0 || wrong) out[t] = in[t];", {3}).expect_warning(global_race);
}

TEST(Findings, BlocksMayShareAWordButNotAByte) {
  Kernel("if (t == 0) ((char*)out)[wrong ? 1 : b] = b + 1;", {4}).expect_error(global_race);
}

TEST(Findings, ABlockThatReadsWhatAnotherWrites) {
  Kernel("out[b * 64 + t] = in[t]; if (b == 1) out[128 + t] = out[wrong ? t : 64 + t];", {2})
      .expect_error(global_race);
  // The read comes first here, before anything shows that the tensor is written at all.
  Kernel("out[b * 64 + t] = in[t] + out[(b + wrong) * 64 + t];", {2}).expect_error(global_race);
}

TEST(Findings, ClearingASumWhileOtherBlocksAddToIt) {
  Kernel(R"(if (wrong && b == 0 && t == 0) out[0] = 0;
    __syncthreads();
    atomicAdd(out, in[t]);)",
         {4})
      .expect_error(global_race);
}

TEST(Findings, TheLastBlockMayReadWhatTheOthersHandedOn) {
  Kernel(R"(__shared__ bool is_last;
    out[b * 64 + t] = in[t];
    __threadfence();
    __syncthreads();
    if (t == 0) is_last = wrong ? b == 2 : atomicAdd(flags, 1) == 2;
    __syncthreads();
    if (is_last) { out[192 + t] = out[t] + out[64 + t] + out[128 + t]; if (t == 0) *flags = 0; })",
         {3})
      .expect_error(global_race);
}

TEST(Findings, ATicketNeedsAFenceBeforeItWhateverKindOfAccessHandsOn) {
  const std::string parts = "out[8] = shared[0] + shared[1] + shared[2];";
  for (const std::string& body :
       {"out[b] = in[b]; FENCE if (TICKET) out[8] = out[0] + out[1] + out[2];"s,
        "shared[b] = in[b]; FENCE if (TICKET) " + parts,
        "shared[b] = in[b]; FENCE if (TICKET) out[8] = __ldcg(out) + __ldcg(out + 1);"s,
        "atomicAdd(out, in[b]); FENCE if (TICKET) out[8] = shared[0];"s,
        "atomicAdd(out, in[b]); atomicAdd(out, in[9]); FENCE if (TICKET) out[8] = shared[0];"s,
        "atomicMax((int*)out, b + 1); FENCE if (TICKET) out[8] = shared[0];"s,
        "atomicAdd(out, in[b]); FENCE if (TICKET) out[8] = atomicExch(out, 0.f);"s}) {
    // The mistake is to leave the fence out, or to put it after the ticket.
    for (const char* after : {"", "__threadfence();"}) {
      Kernel kernel(
          "if (t != 0) return; volatile float* shared = out;"
          "\n#define FENCE if (!wrong) __threadfence(); const int ticket = atomicAdd(flags, 1);"s +
              after + "\n#define TICKET ticket == 2\n" + body,
          {3});
      EXPECT_THAT(kernel.expect_error(global_race), HasSubstr("no __threadfence between")) << body;
    }
  }
}

TEST(Findings, ALostUpdateIsFollowedBeyondItsOwnAddress) {
  Kernel kernel("if (t == 0 && (wrong ? (*flags)++ : atomicAdd(flags, 1)) == 2) out[0] = 5 + b;",
                {3});
  kernel.expect_error(global_race);
  const auto changes_output = [&](const Variant& variant) {
    return std::ranges::any_of(variant.bytes, [](const OtherByte& byte) {
      // A byte of 7.0f, which no counter has.
      return byte.actual == std::byte{0xE0};
    });
  };
  EXPECT_THAT(kernel.findings(true).at(0).variants,
              testing::Contains(testing::Truly(changes_output)));
}

TEST(Findings, VolatileDataNeedsASignalToo) {
  Kernel(R"(if (t != 0) return;
    volatile float* parts = out;
    parts[b] = in[b];
    __threadfence();
    if ((wrong ? b : atomicAdd(flags, 1)) == 2) out[8] = parts[0] + parts[1] + parts[2];)",
         {3})
      .expect_error(global_race);
}

TEST(Findings, ALookBackMayTakeWhicheverSumIsReady) {
  // Another path gives other last bits, which must not count as a changed result.
  for (const char* announce :
       {"__threadfence(); status[b] = NEW;", "__threadfence(); atomicAdd(flags + b, 1);"}) {
    Kernel kernel(R"(if (t != 0) return;
      volatile unsigned* status = flags;
      volatile float* own = out, *total = out + 8;
      own[b] = in[b];
      #define NEW 1
      )"s + announce + R"(
      float before = 0;
      for (int other = b - 1, seen; other >= 0; --other) {
        while ((seen = status[other]) == 0) {}
        before += seen == 2 ? total[other] : own[other] + 1e-6f;
        if (seen == 2) break;
      }
      total[b] = before + in[b];
      #undef NEW
      #define NEW 2
      )" + announce,
                  {4});
    EXPECT_THAT(kernel.messages(false), IsEmpty()) << announce;
  }
}

TEST(Findings, AValueThatIsWatchedMayBeOld) {
  for (const char* raise : {"atomicMax(flags, b + 1);", "*best = b + 1;"}) {
    Kernel kernel("volatile unsigned* best = flags; if (t == 0 && (out[b] = *best) <= b) "s + raise,
                  {3});
    EXPECT_THAT(kernel.messages(false), IsEmpty()) << raise;
  }
}

TEST(Findings, TicketsOfSeveralCountersNeedNoFence) {
  Kernel kernel(R"(if (t != 0) return;
    atomicAdd(flags + 2, 1);
    for (int i = 0; i < 4; ++i) {
      out[atomicAdd(flags, 1)] = 1;
      out[20 + atomicAdd(flags + 1, 1)] = 2;
    })",
                {3});
  EXPECT_THAT(kernel.messages(false), IsEmpty());
}

TEST(Findings, AWordThatIsWaitedForNeedsNoFence) {
  for (const char* read : {"chain[tile - 1]", "atomicAdd(out + tile - 1, 0.f)"}) {
    // Each block takes one ticket more than it has tiles, after its last write.
    Kernel kernel(R"(if (t != 0) return;
      volatile float* chain = out;
      for (int turn = 0; atomicAdd(flags, 1) < 99 && turn < 2; ++turn) {
        const int tile = 2 * b + turn;
        float before = 1;
        if (tile > 0) while ((before = )"s +
                      read + R"() == 0) {}
        chain[tile] = before + 1;
      })",
                  {3});
    EXPECT_THAT(kernel.messages(false), IsEmpty()) << read;
    EXPECT_EQ(kernel.out[5], 7);
  }
}

TEST(Findings, ALockOrdersItsBlocks) {
  Kernel(R"(if (t != 0) return;
    if (!wrong) while (atomicCAS(flags, 0, 1) != 0) {}
    __threadfence();
    out[0] += in[b];
    __threadfence();
    if (!wrong) atomicExch(flags, 0);)",
         {5})
      .expect_error(global_race);
}

TEST(Findings, ACompareAndSwapLoopMayStartFromAPlainRead) {
  Kernel kernel(R"(const auto raise = [](float* place, float value) {
      int seen = *(int*)place;
      while (value > __int_as_float(seen)) seen = atomicCAS((int*)place, seen, __float_as_int(value));
    };
    if (t == 0) s[0] = 0;
    __syncthreads();
    raise(s, in[b * 64 + t]);
    __syncthreads();
    if (t == 0) raise(out, s[0]);)",
                {4});
  EXPECT_THAT(kernel.messages(false), IsEmpty());
  EXPECT_EQ(kernel.out[0], std::ranges::max(kernel.in));
}

}  // namespace
}  // namespace warpmark::emulator
