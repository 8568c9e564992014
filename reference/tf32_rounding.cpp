#include "reference/tf32_rounding.h"

#include <ATen/ops/empty_like.h>

#include <cmath>

#include "reference/check_kernels.h"
#include "reference/comparison.h"
#include "reference/precision.h"

namespace warpmark {
namespace {

constexpr std::int64_t min_elements_to_show_rounding = 4096;

}  // namespace

bool can_show_rounding(const at::Tensor& tensor) {
  return tensor.is_floating_point() && tensor.numel() >= min_elements_to_show_rounding;
}

at::Tensor widened_through_tf32(const at::Tensor& tensor) {
  return can_show_rounding(tensor) ? rounded_to_tf32(tensor) : widened(tensor);
}

at::Tensor rounded_to_tf32(const at::Tensor& tensor) {
  const at::Tensor bits = tensor.to(at::kFloat).view(at::kInt);
  return widened(bits.add(0x1000).bitwise_and_(~0x1FFF).view(at::kFloat));
}

at::Tensor cut_to_tf32(const at::Tensor& tensor) {
  return widened(tensor.to(at::kFloat).view(at::kInt).bitwise_and(~0x1FFF).view(at::kFloat));
}

at::Tensor effect_of_rounding(const at::Tensor& values) {
  const at::Tensor flat = values.flatten();
  const at::Tensor effect = at::empty_like(flat, at::kBFloat16);
  for (std::int64_t start = 0; start < flat.numel(); start += chunk_elements) {
    const at::Tensor chunk = flat.slice(0, start, start + chunk_elements);
    effect.slice(0, start, start + chunk_elements).copy_(widened_through_tf32(chunk).sub(chunk));
  }
  return effect.view(values.sizes());
}

Regression regress(const at::Tensor& actual, const at::Tensor& expected, const at::Tensor& effect,
                   double floor) {
  if (const CheckKernels* kernels = CheckKernels::find()) {
    if (const auto sums = kernels->regress(actual, expected, effect, floor)) return *sums;
  }
  const at::Tensor flat_actual = actual.flatten();
  const at::Tensor flat_expected = expected.flatten();
  const at::Tensor flat_effect = effect.flatten();
  Regression sums;
  for (std::int64_t start = 0; start < expected.numel(); start += chunk_elements) {
    const at::Tensor wanted = chunk_of(flat_expected, start);
    const at::Tensor scale = wanted.abs().add_(floor);
    const at::Tensor error = chunk_of(flat_actual, start).sub(wanted).div_(scale);
    const at::Tensor change = chunk_of(flat_effect, start).div(scale);
    sums.error_squares += error.dot(error).item<double>();
    sums.effect_squares += change.dot(change).item<double>();
    sums.products += error.dot(change).item<double>();
  }
  return sums;
}

bool follows_rounding(const at::Tensor& actual, const at::Tensor& expected,
                      const at::Tensor& effect, double floor) {
  const auto [error_squares, effect_squares, products] = regress(actual, expected, effect, floor);
  // Rounding gives a slope of 1, and truncating one of -0.5. Chance gives correlations of
  // 1/sqrt(N).
  const double slope = products / effect_squares;
  const double correlation = products / std::sqrt(error_squares * effect_squares);
  return std::abs(slope) > 0.25 &&
         std::abs(correlation) > 8 / std::sqrt(min_elements_to_show_rounding);
}

}  // namespace warpmark
