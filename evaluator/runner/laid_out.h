#pragma once

#include <typeinfo>

#include "core/settings/settings.h"
#include "warpmark/weights.h"

namespace warpmark {

// Ends a timed call, on both sides. A view or a lazy tensor has left its work to whoever reads it,
// so under `strict` it is copied while the clock still runs.
inline void lay_out(Tensors& outputs, Protocol protocol) {
  if (protocol != Protocol::strict) return;
  for (at::Tensor& output : outputs) {
    if (!output.defined()) continue;
    const c10::TensorImpl& implementation = *output.unsafeGetTensorImpl();
    const bool is_plain = typeid(implementation) == typeid(c10::TensorImpl) && !output.is_neg() &&
                          !output._is_zerotensor() && output.is_contiguous();
    if (!is_plain) output = output.new_empty(output.sizes()).copy_(output);
  }
}

}  // namespace warpmark
