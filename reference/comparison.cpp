#include "reference/comparison.h"

#include <ATen/core/Tensor.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/problem/problem_description.h"
#include "reference/check_kernels.h"

namespace warpmark {
namespace {

at::Tensor errors_of(const at::Tensor& flat_actual, const at::Tensor& flat_expected,
                     std::int64_t start, double floor) {
  const at::Tensor wanted = chunk_of(flat_expected, start);
  const at::Tensor error =
      chunk_of(flat_actual, start).sub(wanted).abs_().div_(wanted.abs().add_(floor));
  // A NaN is below no limit and above none, so it is made the largest error there is.
  return error.nan_to_num_(HUGE_VAL, HUGE_VAL);
}

std::string format_position(std::int64_t flat_index, at::IntArrayRef shape) {
  std::vector<std::int64_t> position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = flat_index % shape[axis];
    flat_index /= shape[axis];
  }
  return format_shape(position);
}

}  // namespace

at::Tensor chunk_of(const at::Tensor& flat, std::int64_t start) {
  return flat.slice(0, start, start + chunk_elements).to(at::kDouble);
}

double root_of_mean(double sum_of_squares, std::int64_t count) {
  return std::sqrt(sum_of_squares / static_cast<double>(std::max<std::int64_t>(count, 1)));
}

double root_mean_square(const at::Tensor& tensor) {
  if (const CheckKernels* kernels = CheckKernels::find()) {
    if (const auto sum = kernels->sum_of_squares(tensor)) return root_of_mean(*sum, tensor.numel());
  }
  const at::Tensor flat = tensor.flatten();
  double sum_of_squares = 0;
  for (std::int64_t start = 0; start < flat.numel(); start += chunk_elements) {
    sum_of_squares += chunk_of(flat, start).square().sum().item<double>();
  }
  return root_of_mean(sum_of_squares, flat.numel());
}

ErrorSummary measure_error(const at::Tensor& actual, const at::Tensor& expected,
                           const Tolerance& tolerance) {
  if (const CheckKernels* kernels = CheckKernels::find()) {
    if (const auto summary = kernels->measure_error(actual, expected, tolerance)) return *summary;
  }
  const at::Tensor flat_actual = actual.flatten();
  const at::Tensor flat_expected = expected.flatten();
  ErrorSummary summary;
  double sum_of_squares = 0;
  for (std::int64_t start = 0; start < expected.numel(); start += chunk_elements) {
    const at::Tensor error = errors_of(flat_actual, flat_expected, start, tolerance.floor);
    sum_of_squares += error.dot(error).item<double>();
    const auto largest = error.max().item<double>();
    if (largest > tolerance.max_error) {
      summary.elements_over_limit += error.gt(tolerance.max_error).sum().item<std::int64_t>();
      if (largest > summary.max_error) {
        summary.worst_index = start + error.argmax().item<std::int64_t>();
      }
    }
    summary.max_error = std::max(summary.max_error, largest);
  }
  summary.rms_error = root_of_mean(sum_of_squares, expected.numel());
  return summary;
}

std::optional<std::string> describe_mismatch(const at::Tensor& actual, const at::Tensor& expected,
                                             const Tolerance& tolerance,
                                             const ErrorSummary& error) {
  if (error.is_within(tolerance)) return std::nullopt;
  if (error.elements_over_limit == 0) {
    return fmt::format(
        "the root-mean-square relative error is {:.2g}, over the limit of {:.2g}; look for lower "
        "precision or an approximate formula",
        error.rms_error, tolerance.rms_error);
  }
  const auto worst_of = [&](const at::Tensor& tensor) {
    return tensor.flatten()[error.worst_index].item<double>();
  };
  const double wanted = worst_of(expected);
  // TF32 and float16 round to 2^-11, and bfloat16 to 2^-8.
  const bool is_like_rounding = tolerance.max_error > 0 && tolerance.max_error < 2e-3 &&
                                error.rms_error > 1e-5 && error.max_error < 0.03;
  return fmt::format(
      "{} of {} elements are wrong; the worst{} is {:.7g} where {:.7g} is expected{}{}",
      error.elements_over_limit, expected.numel(),
      expected.dim() == 0 ? ""
                          : ", at " + format_position(error.worst_index, expected.sizes()) + ",",
      worst_of(actual), wanted,
      tolerance.max_error > 0
          ? fmt::format(", to within {:.2g}",
                        tolerance.max_error * (std::abs(wanted) + tolerance.floor))
          : "",
      is_like_rounding
          ? "; errors this small come from TF32, half precision or an approximate formula"
          : "");
}

at::Tensor wrong_elements(const at::Tensor& actual, const at::Tensor& expected,
                          const Tolerance& tolerance) {
  const at::Tensor flat_actual = actual.flatten();
  const at::Tensor flat_expected = expected.flatten();
  const at::Tensor wrong = expected.new_empty({expected.numel()}, at::kBool);
  for (std::int64_t start = 0; start < expected.numel(); start += chunk_elements) {
    wrong.slice(0, start, start + chunk_elements)
        .copy_(
            errors_of(flat_actual, flat_expected, start, tolerance.floor).gt(tolerance.max_error));
  }
  return wrong.view(expected.sizes());
}

}  // namespace warpmark
