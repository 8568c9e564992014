#pragma once

// Comes before an answer that nvcc compiles. nvcc reads each header three times and precompiles
// none, so this is the tensor without its operators; the compiler adds those that the answer names,
// or puts LibTorch's own umbrella header in front.

#include "warpmark/answer/cuda_calls.h"

#include <ATen/AccumulateType.h>
#include <ATen/DeviceGuard.h>
#include <ATen/Dispatch.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <torch/cuda.h>

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <limits>
#include <vector>

#include "warpmark/answer/torch_cuda.h"
#include "warpmark/entry_point.h"

namespace pybind11 {}
namespace py = pybind11;

namespace torch {
using NoGradGuard = at::NoGradGuard;

#ifndef WARPMARK_HAS_TORCH_TYPES
using namespace at;
using std::nullopt;
using std::optional;
using Dtype = at::ScalarType;
constexpr auto kUInt8 = at::kByte, kInt8 = at::kChar, kInt16 = at::kShort, kInt32 = at::kInt,
               kInt64 = at::kLong, kFloat16 = at::kHalf, kFloat32 = at::kFloat,
               kFloat64 = at::kDouble;
constexpr auto kU8 = kUInt8, kI8 = kInt8, kI16 = kInt16, kI32 = kInt32, kI64 = kInt64,
               kF16 = kFloat16, kF32 = kFloat32, kF64 = kFloat64;
#endif
}  // namespace torch

namespace detail {
// As in host.h.
inline at::ScalarType scalar_type(const at::DeprecatedTypeProperties& type) {
  return type.scalarType();
}
}  // namespace detail
