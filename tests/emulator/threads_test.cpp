// Divergence, and the instructions through which threads cooperate.

#include <gmock/gmock.h>

#include <functional>

#include "tests/emulator/support.h"

namespace warpmark::emulator {
namespace {

using testing::ElementsAre;
using Word = std::uint32_t;

// Runs one block of code that leaves each thread's result in %r0.
void expect_results(const std::string& code, Word threads,
                    const std::function<Word(Word)>& expected) {
  Module module =
      load_module(kernel_around(".shared .align 16 .b32 cell[64]; mov.u32 %r0, 0;" + code + R"(;
    mad.wide.u32 %d7, %lane, 4, %data;
    st.global.u32 [%d7], %r0;)"));
  std::vector<Word> results(threads);
  TestLaunch({1}, {threads}).with(results).run(module);
  std::vector<Word> wanted(threads);
  for (Word thread = 0; thread < threads; ++thread) wanted[thread] = expected(thread);
  EXPECT_EQ(results, wanted) << code;
}

TEST(Threads, Shuffles) {
  expect_results("shfl.sync.down.b32 %r0, %lane, 3, 31, -1", 32,
                 [](Word t) { return t < 29 ? t + 3 : t; });
  expect_results("shfl.sync.up.b32 %r0, %lane, 2, 0x1800, -1", 32,
                 [](Word t) { return t % 8 < 2 ? t : t - 2; });
  expect_results("shfl.sync.bfly.b32 %r0, %lane, 5, 31, -1", 64, [](Word t) { return t ^ 5; });
  expect_results("shfl.sync.idx.b32 %r0, %lane, 19, 0x101F, -1", 32,
                 [](Word t) { return t / 16 * 16 + 3; });
  expect_results("shfl.sync.down.b32 %r1|%p0, %lane, 1, 0x1C1F, -1; selp.u32 %r0, 1, 0, %p0", 32,
                 [](Word t) { return t % 4 == 3 ? 0 : 1; });
  // A missing lane supplies zero.
  expect_results("shfl.sync.down.b32 %r0, %lane, 4, 31, -1", 8,
                 [](Word t) { return t < 4 ? t + 4 : 0; });
}

TEST(Threads, VotesMatchesAndReductions) {
  const std::string few = "setp.lt.u32 %p0, %lane, 3; ";
  const std::string as_word = ", -1; selp.u32 %r0, 1, 0, %p1";
  expect_results(few + "vote.sync.ballot.b32 %r0, !%p0, -1", 8, [](Word) { return 0xF8; });
  expect_results(few + "vote.sync.any.pred %p1, %p0" + as_word, 64, [](Word t) { return t < 32; });
  expect_results(few + "vote.sync.all.pred %p1, !%p0" + as_word, 40,
                 [](Word t) { return t >= 32; });
  expect_results(few + "vote.sync.uni.pred %p1, %p0" + as_word, 64, [](Word t) { return t >= 32; });
  expect_results("and.b32 %r1, %lane, 1; match.any.sync.b32 %r0, %r1, -1", 32,
                 [](Word t) { return 0x55555555U << t % 2; });
  expect_results("min.u32 %r1, %lane, 5; match.all.sync.b32 %r0, %r1, -1", 64,
                 [](Word t) { return t < 32 ? 0 : ~0U; });
  expect_results("sub.s32 %r1, %lane, 7; redux.sync.min.s32 %r0, %r1, -1", 32,
                 [](Word) { return -7; });
  expect_results(
      "and.b32 %r1, %lane, 16; shl.b32 %r1, 0xFFFF, %r1; redux.sync.add.u32 %r0, %lane, %r1", 32,
      [](Word t) { return t < 16 ? 120 : 376; });
}

TEST(Threads, AShuffleJoinsLanesFromBothSidesOfABranch) {
  expect_results(R"(
    setp.lt.u32 %p0, %lane, 16;
    @%p0 bra low;
    shfl.sync.bfly.b32 %r0, 200, 16, 31, -1;
    bra done;
    low: shfl.sync.bfly.b32 %r0, 100, 16, 31, -1;
    done: bar.warp.sync -1)",
                 32, [](Word t) { return t < 16 ? 200 : 100; });
}

TEST(Threads, LanesReconvergeWhateverTheOrderOfTheText) {
  expect_results(R"(
    bra loop;
    after: activemask.b32 %r1;
    and.b32 %r0, %r0, %r1;
    bra done;
    loop: add.u32 %r2, %r2, 1;
    setp.gt.u32 %p0, %r2, %lane;
    @!%p0 bra loop;
    setp.lt.u32 %p0, %lane, 5;
    @%p0 bra unlikely;
    join: activemask.b32 %r0;
    bra after;
    unlikely: bra join;
    done:)",
                 32, [](Word) { return ~0U; });
}

TEST(Threads, DivergentLoopsAndSwitches) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(unsigned* out) {
      const unsigned t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      unsigned steps = 0;
      for (unsigned n = t + 1; n != 1; ++steps) {
        if (n == 40) return;
        n = n % 2 ? 3 * n + 1 : n / 2;
      }
      switch (t % 4) {
        case 0: steps += 1000;
        case 1: steps *= 2; break;
        case 2: for (unsigned i = 0; i < t; ++i) steps ^= i * i;
      }
      out[t] = steps;
    })"));
  std::vector<Word> out(5 * 4 * 3, 7);
  TestLaunch({1}, {5, 4, 3}).with(out).run(module);
  for (Word t = 0; t < out.size(); ++t) {
    Word steps = 0;
    Word n = t + 1;
    for (; n != 1 && n != 40; ++steps) n = n % 2 == 1 ? 3 * n + 1 : n / 2;
    if (t % 4 < 2) steps = (steps + (t % 4 == 0 ? 1000 : 0)) * 2;
    for (Word i = 0; t % 4 == 2 && i < t; ++i) steps ^= i * i;
    EXPECT_EQ(out[t], n == 40 ? 7 : steps) << t;
  }
}

TEST(Threads, SpinningThreadsLetOthersRun) {
  Module module = load_module(compile_to_ptx(R"(
    extern "C" __global__ void k(int* lock, volatile int* count, volatile int* start) {
      if (threadIdx.x == 63) *start = 1;
      while (*start == 0) {}
      while (atomicCAS(lock, 0, 1) != 0) {}
      *count = *count + 1;
      __threadfence();
      atomicExch(lock, 0);
    })"));
  std::vector<int> lock{0};
  std::vector<int> count{0};
  std::vector<int> start{0};
  TestLaunch({2}, {64}).with(lock, count, start).run(module);
  EXPECT_EQ(count[0], 128);
}

TEST(Threads, Barriers) {
  const std::string few = "setp.lt.u32 %p0, %lane, 35; ";
  expect_results(few + "bar.red.popc.u32 %r0, 0, !%p0", 70, [](Word) { return 35; });
  expect_results(few + "bar.red.and.pred %p1, 1, %p0; selp.u32 %r0, 1, 2, %p1", 64,
                 [](Word) { return 2; });
  expect_results(few + "barrier.red.or.pred %p1, 1, 64, %p0; selp.u32 %r0, 1, 2, %p1", 64,
                 [](Word) { return 1; });
  // Threads that exit are not waited for.
  expect_results(
      few + "@!%p0 exit; st.shared.u32 [cell], 34; bar.sync 0; ld.shared.u32 %r0, [cell]", 96,
      [](Word t) { return t < 35 ? 34 : 0; });
  // The third warp produces for the first, and the second takes no part.
  expect_results(R"(
    setp.eq.u32 %p0, %warpid, 0; setp.eq.u32 %p2, %warpid, 2;
    @%p0 bar.sync 3, 64; @%p0 ld.shared.u32 %r0, [cell];
    @%p2 st.shared.u32 [cell], 9; @%p2 bar.arrive 3, 64;
    bar.sync 0)",
                 96, [](Word t) { return t < 32 ? 9 : 0; });
}

TEST(Threads, AtomicsReturnTheOldValueAndStoreTheNew) {
  struct Case {
    std::string operation;
    std::string operands;
    std::uint64_t before;
    std::uint64_t after;
  };
  const std::vector<Case> cases = {
      {"add.u32", "-1", 0x700000001, 0x700000000},
      {"add.u64", "1", 0xFFFFFFFF, 0x100000000},
      {"add.f32", "0.5", 0x3F800000, 0x3FC00000},
      {"add.f32", "0f00000001", 1, 0},
      {"add.noftz.f16x2", "%r1", 0x40003C00, 0x42004000},
      {"min.s32", "-1", 5, 0xFFFFFFFF},
      {"min.u32", "-1", 5, 5},
      {"max.s64", "3", ~0ULL, 3},
      {"and.b32", "6", 12, 4},
      {"or.b32", "6", 12, 14},
      {"xor.b32", "6", 12, 10},
      {"exch.b32", "6", 12, 6},
      {"cas.b32", "12, 9", 12, 9},
      {"cas.b64", "11, 9", 12, 12},
      {"inc.u32", "5", 4, 5},
      {"inc.u32", "5", 5, 0},
      {"dec.u32", "5", 0, 5},
      {"dec.u32", "5", 3, 2},
  };
  for (const auto& [operation, operands, before, after] : cases) {
    const bool is_wide = operation.ends_with("64");
    std::string code = "mov.b32 %r1, 0x3C003C00; atom.global." + operation;
    code += is_wide ? " %d0, [%data], " : " %r0, [%data], ";
    code += operands;
    code += is_wide ? "; st.b64 [%data+8], %d0;" : "; st.b32 [%data+8], %r0;";
    Module module = load_module(kernel_around(code));
    std::vector<std::uint64_t> data{before, 0};
    TestLaunch({1}, {1}).with(data).run(module);
    EXPECT_THAT(data, ElementsAre(after, is_wide ? before : before & 0xFFFFFFFF)) << code;
  }
  expect_results(
      "st.shared.u32 [cell], -1; red.shared.add.u32 [cell], 2; atom.shared.add.u32 %r0, [cell], 1",
      32, [](Word t) { return 63 + t; });
}

TEST(Threads, AsynchronousCopiesFillTheRestWithZeros) {
  Module module = load_module(kernel_around(R"(
    .shared .align 16 .b32 tile[8];
    cp.async.cg.shared.global [tile], [%data+16], 16, 8;
    cp.async.ca.shared.global [tile+16], [%data+4096], 8, 0;
    cp.async.commit_group;
    cp.async.wait_group 0;
    ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [tile]; st.v4.b32 [%data], {%r0, %r1, %r2, %r3};
    ld.shared.v2.b32 {%r0, %r1}, [tile+16]; st.v2.b32 [%data+16], {%r0, %r1};)"));
  std::vector<Word> data{1, 2, 3, 4, 5, 6};
  TestLaunch({1}, {1}).with(data).run(module);
  EXPECT_THAT(data, ElementsAre(5, 6, 0, 0, 0, 0));
}

TEST(Threads, ABulkCopyCompletesThePhaseThatAwaitsItsBytes) {
  Module module = load_module(kernel_around(R"(
    .shared .align 16 .b32 tile[8];
    .shared .align 8 .b64 arrival;
    griddepcontrol.wait;
    mbarrier.init.shared.b64 [arrival], 1;
    fence.proxy.async.shared::cta;
    mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [arrival], 32;
    mbarrier.test_wait.parity.shared.b64 %p0, [arrival], 0; selp.b32 %r0, 1, 0, %p0;
    cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%data], 32, [arrival];
    mbarrier.test_wait.parity.shared.b64 %p0, [arrival], 0; selp.b32 %r1, 1, 0, %p0;
    ld.shared.b32 %r2, [tile]; ld.shared.b32 %r3, [tile+28];
    st.v4.b32 [%data], {%r0, %r1, %r2, %r3};)"));
  std::vector<Word> data{11, 12, 13, 14, 15, 16, 17, 18};
  TestLaunch({1}, {1}).with(data).run(module);
  EXPECT_THAT(data, ElementsAre(0, 1, 11, 18, 15, 16, 17, 18));
}

}  // namespace
}  // namespace warpmark::emulator
