#include "reference/infinities.h"

#include <fmt/format.h>

#include <cmath>

#include "reference/comparison.h"

namespace warpmark {

Tensors take_infinities(Tensors& expected) {
  Tensors infinities(expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!expected[i].is_floating_point() || !std::isinf(root_mean_square(expected[i]))) continue;
    const at::Tensor values = expected[i].to(at::kDouble);
    const at::Tensor is_infinite = values.isinf();
    at::Tensor rest = values.masked_fill(is_infinite, 0);
    if (root_mean_square(rest) == 0) continue;
    infinities[i] = values.masked_fill(is_infinite.logical_not(), 0).to(at::kHalf);
    expected[i] = std::move(rest);
  }
  return infinities;
}

std::optional<std::string> cancel_infinities(at::Tensor& actual, const at::Tensor& infinities) {
  if (!infinities.defined()) return std::nullopt;
  const at::Tensor values = actual.to(at::kDouble);
  const at::Tensor is_infinite = infinities.isinf();
  const auto wrong = values.ne(infinities).logical_and_(is_infinite).sum().item<std::int64_t>();
  if (wrong > 0) {
    return fmt::format(
        "{} of the {} elements that should be infinite are not, or have the wrong sign", wrong,
        is_infinite.sum().item<std::int64_t>());
  }
  actual = values.masked_fill(is_infinite, 0);
  return std::nullopt;
}

}  // namespace warpmark
