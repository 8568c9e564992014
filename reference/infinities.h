#pragma once

// A right output may hold infinities, as masked scores do. Their places must match exactly, and the
// rest is compared as usual.

#include <optional>
#include <string>

#include "warpmark/weights.h"

namespace warpmark {

// Puts zeros in the place of the infinities in `expected`. For each tensor, gives them with zeros
// between, or an undefined tensor if there are none. A tensor with NaN, or with nothing else but
// zeros, is left as it is.
Tensors take_infinities(Tensors& expected);

// Puts zeros in `actual` where it has the right infinity. Gives a message if it lacks one.
std::optional<std::string> cancel_infinities(at::Tensor& actual, const at::Tensor& infinities);

}  // namespace warpmark
