#pragma once

#include <ATen/core/Tensor.h>

#include "core/settings/settings.h"
#include "warpmark/declaration.h"

namespace warpmark {

inline at::ScalarType float_type(Precision precision) {
  if (precision == Precision::fp16) return at::kHalf;
  if (precision == Precision::bf16) return at::kBFloat16;
  return precision == Precision::fp64 ? at::kDouble : at::kFloat;
}

// Integers, booleans and scalars keep their types.
inline at::ScalarType dtype_at(Precision precision, const Operand& operand) {
  return operand.dtype == at::kFloat ? float_type(precision) : operand.dtype;
}

// That of the run, unless the problem declares a narrower type for this output.
inline Precision precision_of(at::ScalarType output, Precision run) {
  if (output == at::kBFloat16) return Precision::bf16;
  return output == at::kHalf && run != Precision::bf16 ? Precision::fp16 : run;
}

inline at::Tensor widened(const at::Tensor& tensor) {
  if (tensor.is_complex()) return tensor.to(at::kComplexDouble);
  return tensor.is_floating_point() ? tensor.to(at::kDouble) : tensor;
}

}  // namespace warpmark
