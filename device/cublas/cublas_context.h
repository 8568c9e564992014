#pragma once

#include "warpmark/answer/cublas.h"

#include <string_view>

// What a cublasHandle_t points to.
struct cublasContext {  // NOLINT(readability-identifier-naming): this is cuBLAS's name.
  cudaStream_t stream = nullptr;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
};

namespace warpmark {

// Success if `handle` is live. Like the next, it keeps a failure to explain the verdict with.
cublasStatus_t check_cublas_handle(std::string_view call, cublasHandle_t handle);

// Returns `status`.
cublasStatus_t refuse_cublas_call(std::string_view call, cublasStatus_t status,
                                  std::string_view reason);

}  // namespace warpmark
