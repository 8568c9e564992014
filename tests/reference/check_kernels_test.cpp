// The judge's fused kernels against LibTorch's operators. Without a card the emulator runs them,
// and so also looks for races and stray accesses.

#include "reference/check_kernels.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/randn.h>
#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "core/support/locations.h"

namespace warpmark {
namespace {

class FusedChecks : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "virtual" && !has_nvidia_driver()) GTEST_SKIP() << "this machine has no GPU";
    device = open_device({.device = GetParam()});
    kernels.emplace(
        *device, Compiler(cache_folder()).compile_check_kernels(device->gpu().compute_capability));
    at::manual_seed(1);
  }

  void TearDown() override {
    if (!device) return;
    EXPECT_FALSE(device->synchronize());
    EXPECT_THAT(device->take_warnings(), testing::IsEmpty());
  }

  // Tensors on the CPU go through LibTorch.
  void expect_same_summary(const at::Tensor& actual, const at::Tensor& expected,
                           const Tolerance& tolerance) const {
    const ErrorSummary wanted = measure_error(actual, expected, tolerance);
    const ErrorSummary found =
        kernels->measure_error(actual.to(at::kCUDA), expected.to(at::kCUDA), tolerance).value();
    EXPECT_EQ(found.max_error, wanted.max_error);
    EXPECT_EQ(found.worst_index, wanted.worst_index);
    EXPECT_EQ(found.elements_over_limit, wanted.elements_over_limit);
    if (std::isinf(wanted.rms_error)) {
      EXPECT_EQ(found.rms_error, wanted.rms_error);
    } else {
      EXPECT_NEAR(found.rms_error, wanted.rms_error, 1e-12 * wanted.rms_error);
    }
  }

  static constexpr std::array narrow_types{at::kFloat, at::kHalf, at::kBFloat16};
  std::unique_ptr<Device> device;
  std::optional<CheckKernels> kernels;
};

TEST_P(FusedChecks, MeasureWhatLibTorchMeasures) {
  for (const std::int64_t count : {0, 1, 255, 257, 5000}) {
    const at::Tensor exact = at::randn({count}, at::kDouble);
    const at::Tensor noisy = exact + 0.01 * at::randn({count}, at::kDouble);
    expect_same_summary(noisy, exact, {0.5, 0.01});
    for (const at::ScalarType type : narrow_types) {
      SCOPED_TRACE(testing::Message() << count << " of " << type);
      expect_same_summary(noisy.to(type), exact, {0.5, 0.01});
      expect_same_summary(noisy.to(type), exact.to(type), {1, 1});
      const double rms = root_mean_square(noisy.to(type));
      EXPECT_NEAR(root_mean_square(noisy.to(type).to(at::kCUDA)), rms, 1e-12 * rms);
    }
  }
}

// More than the grid's threads take in one batch, and not a multiple of it.
TEST_P(FusedChecks, FindTheFirstOfTheWorstInALargeTensor) {
  const std::int64_t count = 5 * 24 * 256 * std::int64_t{device->gpu().multiprocessors} + 77;
  const at::Tensor expected = at::randn({count});
  const at::Tensor actual = expected.clone();
  actual[3].add_(1);
  actual[count / 3].fill_(HUGE_VAL);
  actual[count / 2].fill_(std::nan(""));
  actual[count - 1].fill_(std::nan(""));
  expect_same_summary(actual, expected, {});
  EXPECT_EQ(measure_error(actual, expected, {}).elements_over_limit, 4);
}

TEST_P(FusedChecks, FollowStridesAndLeaveOtherTypesToLibTorch) {
  const at::Tensor expected = at::randn({30, 20}, at::kDouble).to(at::kCUDA).t();
  const at::Tensor actual = expected.to(at::kFloat).contiguous();
  EXPECT_LT(kernels->measure_error(actual, expected, {}).value().max_error, 1e-7);
  EXPECT_NEAR(root_mean_square(expected.slice(0, 0, 20, 2)),
              root_mean_square(expected.cpu().slice(0, 0, 20, 2)), 1e-12);
  EXPECT_FALSE(kernels->measure_error(actual.to(at::kLong), expected.to(at::kLong), {}));
  EXPECT_FALSE(kernels->measure_error(actual.to(at::kHalf), actual, {}));
  EXPECT_FALSE(kernels->sum_of_squares(actual.cpu()));
}

TEST_P(FusedChecks, RegressAsLibTorchDoes) {
  const at::Tensor expected = at::randn({5000}, at::kDouble);
  const at::Tensor effect = (0.001 * at::randn({5000})).to(at::kBFloat16);
  const at::Tensor actual = (expected + effect + 0.002 * at::randn({5000})).to(at::kFloat);
  const Regression wanted = regress(actual, expected, effect, 0.5);
  const Regression found =
      kernels->regress(actual.to(at::kCUDA), expected.to(at::kCUDA), effect.to(at::kCUDA), 0.5)
          .value();
  EXPECT_NEAR(found.error_squares / wanted.error_squares, 1, 1e-12);
  EXPECT_NEAR(found.effect_squares / wanted.effect_squares, 1, 1e-12);
  EXPECT_NEAR(found.products / wanted.products, 1, 1e-12);
}

TEST_P(FusedChecks, NudgeEvenlyAndLeaveWholeNumbers) {
  constexpr double most = 0x1p-4;
  for (const at::ScalarType type : narrow_types) {
    SCOPED_TRACE(type);
    const at::Tensor values = at::randn({2, 5000}).abs().frac().mul(0.5).add(1.25).to(type);
    values[1].round_();
    const auto factors = [&] {
      return kernels->nudged(values.to(at::kCUDA), most).value().cpu().to(at::kDouble) / values;
    };
    const at::Tensor first = factors();
    EXPECT_TRUE(first[1].eq(1).all().item<bool>());
    const at::Tensor changes = (first[0] - 1) / most;
    // bfloat16 rounds by a sixteenth of that.
    EXPECT_NEAR(changes.abs().max().item<double>(), 1, 0.07);
    EXPECT_NEAR(changes.mean().item<double>(), 0, 0.03);
    EXPECT_NEAR(root_mean_square(changes), std::sqrt(1.0 / 3), 0.02);
    EXPECT_FALSE(factors().equal(first));
  }
}

INSTANTIATE_TEST_SUITE_P(Virtual, FusedChecks, testing::Values("virtual"));
INSTANTIATE_TEST_SUITE_P(Gpu, FusedChecks, testing::Values("cuda:0"));

}  // namespace
}  // namespace warpmark
