#include "reference/mismatch_pattern.h"

#include <ATen/core/Tensor.h>
#include <fmt/format.h>

namespace warpmark {
namespace {

// With fewer, chance alone would often make a pattern.
constexpr std::int64_t min_elements_for_sign = 16;

bool holds_for_all(const at::Tensor& wrong, const at::Tensor& condition) {
  return !wrong.logical_and(condition.logical_not()).any().item<bool>();
}

// New memory is filled with 0xFF bytes, a NaN that no arithmetic gives.
at::Tensor is_poison(const at::Tensor& values) {
  const at::Tensor bytes = values.contiguous().view({-1, 1}).view(at::kByte);
  return bytes.amin(1).eq(0xFF).view(values.sizes());
}

std::string describe_values(const at::Tensor& actual, const at::Tensor& wrong) {
  if (holds_for_all(wrong, is_poison(actual)))
    return "; they were never written, or come from a value that was never set";
  if (holds_for_all(wrong, actual.eq(0))) return "; they are all 0";
  const auto nan_elements = actual.isnan().count_nonzero().item<std::int64_t>();
  if (nan_elements == 0) return "";
  return fmt::format("; {} are NaN, which reading memory that was never written also gives",
                     nan_elements);
}

std::string describe_places(const at::Tensor& wrong) {
  std::string clauses;
  for (std::int64_t axis = 0; axis < wrong.dim(); ++axis) {
    const std::int64_t extent = wrong.size(axis);
    std::int64_t before = 1;
    for (std::int64_t earlier = 0; earlier < axis; ++earlier) before *= wrong.size(earlier);
    const at::Tensor hit = wrong.view({before, extent, -1}).any(2).any(0).nonzero();
    const auto first = hit.min().item<std::int64_t>();
    const auto last = hit.max().item<std::int64_t>();
    const std::int64_t span = last - first + 1;
    if (last == extent - 1 && first > 0 && (2 * span <= extent || hit.numel() == span)) {
      clauses +=
          fmt::format("; only in the last {} of the {} along dimension {}", span, extent, axis);
    } else if (2 * span <= extent) {
      clauses += fmt::format(
          "; only at {} along dimension {}",
          span == 1 ? std::to_string(first) : fmt::format("{} to {}", first, last), axis);
    }
  }
  return clauses;
}

std::string describe_signs(const at::Tensor& wrong,
                           const std::map<std::string, at::Tensor>& inputs) {
  for (const auto& [name, input] : inputs) {
    if (input.sizes() != wrong.sizes() || !input.is_floating_point()) continue;
    const at::Tensor is_negative = input.lt(0);
    if (!is_negative.any().item<bool>() || is_negative.all().item<bool>()) continue;
    if (holds_for_all(wrong, is_negative)) return fmt::format("; only where {} is negative", name);
    if (holds_for_all(wrong, input.gt(0))) return fmt::format("; only where {} is positive", name);
  }
  return "";
}

}  // namespace

std::string describe_pattern(const at::Tensor& actual, const at::Tensor& expected,
                             const Tolerance& tolerance,
                             const std::map<std::string, at::Tensor>& inputs) {
  const at::Tensor wrong = wrong_elements(actual, expected, tolerance);
  const auto count = wrong.count_nonzero().item<std::int64_t>();
  if (count == 0) return "";
  return describe_values(actual, wrong) + (count > 1 ? describe_places(wrong) : "") +
         (count >= min_elements_for_sign ? describe_signs(wrong, inputs) : "");
}

}  // namespace warpmark
