#include "profiler/estimate.h"

#include <gtest/gtest.h>

#include <random>

#include "bench/estimate/checks.h"
#include "bench/estimate/speedups.h"
#include "core/settings/estimate_fit.h"
#include "core/support/json.h"

namespace warpmark {
namespace {

const GpuSpec& h100() {
  static const GpuSpec gpu = load_gpu_spec("H100");
  return gpu;
}

double kernel_us(std::uint64_t blocks, const emulator::Counters& counted, int registers = 32,
                 const GpuSpec& gpu = h100()) {
  return cost_of(
             EmulatedWork{
                 .blocks = blocks, .counters = counted, .block = {256}, .resources = {registers}},
             gpu)
      .device_us;
}

OperatorWork square_product(std::int64_t side, ArithmeticUnit arithmetic) {
  return {.flops = 2 * side * side * side,
          .bytes = 12 * side * side,
          .plan = {OperatorKind::matrix_product, arithmetic, 1, 0, side * side, side, side}};
}

TEST(Estimate, TheSameBytesCostAKernelAndAnOperatorAlike) {
  const double operator_us = cost_of(OperatorWork{.bytes = 1 << 30}, h100()).device_us;
  EXPECT_NEAR(kernel_us(1000, {.footprint_bytes = 1 << 30}) / operator_us, 1, 0.2);
}

TEST(Estimate, AKernelUsesOnlyTheMultiprocessorsThatItHasBlocksFor) {
  const emulator::Counters counted{.warp_instructions = 4'000'000'000};
  EXPECT_NEAR(kernel_us(1, counted) / kernel_us(132, counted), 132, 1);
  EXPECT_NEAR(kernel_us(133, counted) / kernel_us(132, counted), 2, 0.02);
}

TEST(Estimate, FewerResidentBlocksHideLessWaiting) {
  const emulator::Counters counted{.longest_warp_load_batches = 100'000};
  EXPECT_NEAR(kernel_us(132 * 8, counted, 128) / kernel_us(132 * 8, counted, 32), 4, 0.01);
}

TEST(Estimate, FollowsEachGpusRates) {
  const GpuSpec ada = load_gpu_spec("L40S");
  const emulator::Counters in_double{.fp64_instructions = 1'000'000'000};
  EXPECT_GT(kernel_us(20'000, in_double, 32, ada), 20 * kernel_us(20'000, in_double));
  const auto product_us = [](ArithmeticUnit arithmetic) {
    return cost_of(square_product(8192, arithmetic), h100()).device_us;
  };
  EXPECT_GT(product_us(ArithmeticUnit::fp32), 3 * product_us(ArithmeticUnit::tf32_tensor));
  EXPECT_GT(product_us(ArithmeticUnit::tf32_tensor), 1.5 * product_us(ArithmeticUnit::fp16_tensor));
  EXPECT_GT(kernel_us(132, {.flops = 1ULL << 40}),
            5 * kernel_us(132, {.tensor_core_flops = 1ULL << 40}));
}

TEST(Estimate, AMatrixTimesAVectorIsBoundByMemory) {
  constexpr std::int64_t rows = 2048;
  constexpr std::int64_t depth = 1 << 20;
  const OperatorWork work{
      .flops = 2 * rows * depth,
      .bytes = 4 * rows * depth,
      .plan = {.kind = OperatorKind::matrix_product, .results = rows, .depth = depth}};
  EXPECT_LT(cost_of(work, h100()).device_us, 1.5 * transfer_us(4.0 * rows * depth, h100()));
}

// An H100 took 9 us for the product of 1/1 at the small size.
TEST(Estimate, ATinyProductCostsAFewLaunches) {
  const OperatorWork work{
      .flops = 2 * 2 * 128 * 512,
      .bytes = 4 * 128 * 512,
      .plan = {.kind = OperatorKind::matrix_product, .results = 256, .depth = 512, .width = 2}};
  EXPECT_LT(cost_of(work, h100()).device_us, 5 * cost_of(OperatorWork(), h100()).device_us);
}

TEST(Estimate, NoOperatorBeatsTheRoofline) {
  std::mt19937 random(1);
  const auto size = [&] { return std::int64_t{1} << random() % 36; };
  for (const char* name : {"H100", "H200", "A100", "L40S", "RTX4090"}) {
    const GpuSpec gpu = load_gpu_spec(name);
    for (const OperatorKind kind : all_values<OperatorKind>()) {
      for (int trial = 0; trial < 20; ++trial) {
        const OperatorWork work{.flops = kind == OperatorKind::pooling ? 0 : size(),
                                .bytes = size(),
                                .plan = {kind, ArithmeticUnit::fp32, 1, 0, size(), size(), size()}};
        EXPECT_GT(cost_of(work, gpu).device_us,
                  roofline_us(static_cast<double>(work.bytes), work.flops, Precision::fp32, gpu));
      }
    }
  }
}

TEST(Estimate, ACallWaitsForTheSlowerOfHostAndDevice) {
  const CostConstants constants{.gap_us = 1};
  const Cost brief{.device_us = 2, .issue_us = 5};
  const Cost lasting{.device_us = 100, .issue_us = 5};
  EXPECT_DOUBLE_EQ(estimate_span({brief, brief, brief}, constants).time_us, 5 + 5 + 2);
  EXPECT_DOUBLE_EQ(estimate_span({lasting, brief, brief}, constants).time_us, 100 + 1 + 2 + 1 + 2);
  EXPECT_DOUBLE_EQ(
      estimate_span({{.launches = 3, .device_us = 6, .issue_us = 15}}, constants).time_us,
      5 + 5 + 2);
  EXPECT_DOUBLE_EQ(estimate_span({}, constants).time_us, launch_us);
}

TEST(Estimate, HasTheErrorsThatItStates) {
  const auto checks = load_checks(WARPMARK_TESTS_DIR "/../bench/estimate/data");
  ASSERT_EQ(checks.size(), estimate_fit().at("errors").size());
  for (const Check& check : checks) {
    const Json errors = errors_of(check.held_out, fitted_constants());
    for (const auto& [key, stated] : estimate_fit()["errors"].at(check.name).items()) {
      EXPECT_NEAR(errors.at(key), stated, 0.002)
          << check.name << ": " << key << "; run estimate-fit again";
    }
    EXPECT_LE(errors["median_factor"], 1.5) << check.name;
  }
}

TEST(Estimate, HasTheErrorsOfSpeedupsThatItStates) {
  std::vector<KnownSpeedup> held_out = load_speedups(WARPMARK_TESTS_DIR "/../bench/estimate/data");
  std::erase_if(held_out, std::not_fn(&KnownSpeedup::is_held_out));
  const Json errors = speedup_errors_of(held_out, fitted_constants(), fitted_spreads()).flatten();
  const Json stated = estimate_fit().at("speedups").flatten();
  ASSERT_EQ(errors.size(), stated.size());
  for (const auto& [key, value] : stated.items()) {
    EXPECT_NEAR(errors.at(key), value, 0.002) << key << "; run estimate-fit again";
  }
}

TEST(Estimate, ATritonKernelWidensTheIntervalHoweverShortItSeems) {
  const auto spread_with = [](bool is_triton) {
    const std::vector<CallStep> reference{square_product(8192, ArithmeticUnit::fp32)};
    const std::vector<CallStep> answer{
        reference[0], EmulatedWork{.blocks = 1, .block = {256}, .is_triton = is_triton}};
    return spread_of_speedup(uncertainty_of(reference, estimate_call(reference, {h100()})),
                             uncertainty_of(answer, estimate_call(answer, {h100()})));
  };
  EXPECT_GT(spread_with(true), 2 * spread_with(false));
}

TEST(Estimate, AWaitHoldsTheHostUntilTheDeviceIsIdle) {
  const CostConstants constants{.gap_us = 1, .wake_us = 4};
  const Cost lasting{.device_us = 100, .issue_us = 5};
  const Cost wait{.launches = 0, .waits = true};
  const Cost on_host{.launches = 0, .issue_us = 30};
  EXPECT_DOUBLE_EQ(estimate_span({lasting, wait}, constants).time_us, 100);
  EXPECT_DOUBLE_EQ(estimate_span({lasting, wait, lasting}, constants).time_us, 100 + 4 + 5 + 100);
  EXPECT_DOUBLE_EQ(estimate_span({lasting, on_host, lasting}, constants).time_us, 100 + 1 + 100);
  EXPECT_DOUBLE_EQ(estimate_span({on_host, lasting}, constants).time_us, 30 + 5 + 100);
}

TEST(RankCorrelation, IsSpearmans) {
  EXPECT_DOUBLE_EQ(rank_correlation({1, 2, 3, 4}, {1, 10, 100, 1e9}), 1);
  // 1 - 6 * (1 + 1) / (4 * 15)
  EXPECT_DOUBLE_EQ(rank_correlation({1, 2, 3, 4}, {1, 3, 2, 4}), 0.8);
  EXPECT_NEAR(rank_correlation({1, 2, 3}, {5, 5, 0}), -0.866, 0.001);
}

TEST(Roofline, IsTheSlowerOfMemoryAndArithmetic) {
  // A microsecond is 1,000 clocks or a megabyte.
  const GpuSpec card{.multiprocessors = 100,
                     .clock_ghz = 1,
                     .memory_bandwidth_gb_per_s = 1000,
                     .l2_bytes = 1'000'000,
                     .fp32_flops_per_clock = 256,
                     .tf32_tensor_flops_per_clock = 2048};
  EXPECT_DOUBLE_EQ(roofline_us(11e6, 0, Precision::fp32, card), 10);
  EXPECT_DOUBLE_EQ(roofline_us(11e6, 2'560'000'000, Precision::fp32, card), 100);
  EXPECT_DOUBLE_EQ(roofline_us(0, 2'560'000'000, Precision::tf32, card), 12.5);
}

}  // namespace
}  // namespace warpmark
