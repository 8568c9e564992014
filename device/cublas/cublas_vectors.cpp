// cuBLAS's calls on vectors, and its elementwise ones on matrices, as LibTorch operators on the
// caller's own memory.

#include <ATen/core/Tensor.h>
#include <ATen/ops/add.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <algorithm>

#include "device/cublas/cublas_call.h"

namespace warpmark {
namespace {

template <class T>
at::Tensor view_of(const T* address, at::IntArrayRef sizes, at::IntArrayRef strides) {
  const at::Device device(at::kCUDA, 0);
  return at::for_blob(const_cast<T*>(address), sizes)
      .strides(strides)
      .options(at::TensorOptions(device).dtype<T>())
      .target_device(device)
      .make_tensor();
}

// The operands of one call.
template <class T>
struct Operands {
  const char* call;
  cublasHandle_t handle;

  at::Tensor vector(const T* address, int length, int increment) const {
    if (increment < 0) refuse_for_lack_of(call, "negative increments");
    return view_of(address, {std::max(length, 0)}, {increment});
  }

  // `rows` and `columns` are those after the operation.
  static at::Tensor matrix(const T* address, int rows, int columns, int step,
                           cublasOperation_t operation = CUBLAS_OP_N) {
    if (operation != CUBLAS_OP_N) return matrix(address, columns, rows, step).t();
    if (rows < 0 || columns < 0 || step < std::max(1, rows)) {
      throw CublasRefusal{CUBLAS_STATUS_INVALID_VALUE,
                          fmt::format("a matrix of {} by {} cannot have the leading dimension {}; "
                                      "cuBLAS is column-major",
                                      rows, columns, step)};
    }
    return view_of(address, {rows, columns}, {1, step});
  }

  T factor(const T* address) const { return read_factor<T>(address, *handle); }

  template <class Result>
  void give(const at::Tensor& value, Result* result) const {
    if (handle->pointer_mode == CUBLAS_POINTER_MODE_HOST) {
      *result = static_cast<Result>(value.item().toDouble());
    } else {
      view_of(result, {}, {}).copy_(value);
    }
  }

  // Positions count from 1, and 0 stands for none.
  void give_position(const at::Tensor& x, bool of_largest, int* result) const {
    if (x.numel() == 0) return give(at::zeros({}, x.options()), result);
    give((of_largest ? x.abs().argmax() : x.abs().argmin()).add(1), result);
  }
};

// With a factor of 0, cuBLAS does not read that operand.
template <class T>
void add_matrices(const Operands<T>& operands, at::Tensor c, const T* alpha,
                  const std::function<at::Tensor()>& a, const T* beta,
                  const std::function<at::Tensor()>& b) {
  const T of_a = operands.factor(alpha);
  const T of_b = operands.factor(beta);
  if (of_a == 0 && of_b == 0) {
    c.zero_();
  } else if (of_a == 0 || of_b == 0) {
    at::mul_out(c, of_a == 0 ? b() : a(), of_a + of_b);
  } else {
    at::add_out(c, of_a == 1 ? a() : a().mul(of_a), b(), of_b);
  }
}

void swap_values(const at::Tensor& x, const at::Tensor& y) {
  const at::Tensor kept = x.clone();
  x.copy_(y);
  y.copy_(kept);
}

}  // namespace
}  // namespace warpmark

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): these are cuBLAS's names.
// clang-format off

#define WARPMARK_RUN(T, ...)                                \
  const warpmark::Operands<T> of{__func__, handle};         \
  return warpmark::run_cublas_call(__func__, handle, [&] { __VA_ARGS__; })

#define WARPMARK_DEFINE_VECTOR_CALLS(prefix, index_prefix, T)                                      \
  WARPMARK_AXPY(prefix##axpy, T) {                                                                 \
    WARPMARK_RUN(T, of.vector(y, n, incy).add_(of.vector(x, n, incx), of.factor(alpha)));          \
  }                                                                                                \
  WARPMARK_SCAL(prefix##scal, T) { WARPMARK_RUN(T, of.vector(x, n, incx).mul_(of.factor(alpha))); } \
  WARPMARK_PAIR(prefix##copy, const T, T) {                                                        \
    WARPMARK_RUN(T, of.vector(y, n, incy).copy_(of.vector(x, n, incx)));                           \
  }                                                                                                \
  WARPMARK_PAIR(prefix##swap, T, T) {                                                              \
    WARPMARK_RUN(T, warpmark::swap_values(of.vector(x, n, incx), of.vector(y, n, incy)));          \
  }                                                                                                \
  WARPMARK_DOT(prefix##dot, T) {                                                                   \
    WARPMARK_RUN(T, of.give(of.vector(x, n, incx).dot(of.vector(y, n, incy)), result));            \
  }                                                                                                \
  WARPMARK_REDUCTION(prefix##nrm2, T, T) {                                                         \
    WARPMARK_RUN(T, of.give(at::linalg_vector_norm(of.vector(x, n, incx), 2), result));            \
  }                                                                                                \
  WARPMARK_REDUCTION(prefix##asum, T, T) {                                                         \
    WARPMARK_RUN(T, of.give(at::linalg_vector_norm(of.vector(x, n, incx), 1), result));            \
  }                                                                                                \
  WARPMARK_REDUCTION(index_prefix##amax, T, int) {                                                 \
    WARPMARK_RUN(T, of.give_position(of.vector(x, n, incx), true, result));                        \
  }                                                                                                \
  WARPMARK_REDUCTION(index_prefix##amin, T, int) {                                                 \
    WARPMARK_RUN(T, of.give_position(of.vector(x, n, incx), false, result));                       \
  }                                                                                                \
  WARPMARK_GER(prefix##ger, T) {                                                                   \
    WARPMARK_RUN(T, of.matrix(a, m, n, lda).addr_(of.vector(x, m, incx), of.vector(y, n, incy), 1, \
                                                  of.factor(alpha)));                              \
  }                                                                                                \
  WARPMARK_GEAM(prefix##geam, T) {                                                                 \
    WARPMARK_RUN(T, warpmark::add_matrices(of, of.matrix(c, m, n, ldc),                            \
                                           alpha, [&] { return of.matrix(a, m, n, lda, op_a); },   \
                                           beta, [&] { return of.matrix(b, m, n, ldb, op_b); }));  \
  }                                                                                                \
  WARPMARK_DGMM(prefix##dgmm, T) {                                                                 \
    WARPMARK_RUN(T, at::Tensor result = of.matrix(c, m, n, ldc);                                   \
                 at::mul_out(result, of.matrix(a, m, n, lda),                                      \
                             side == CUBLAS_SIDE_LEFT ? of.vector(x, m, incx).unsqueeze(1)         \
                                                      : of.vector(x, n, incx)));                   \
  }

WARPMARK_DEFINE_VECTOR_CALLS(cublasS, cublasIs, float)
WARPMARK_DEFINE_VECTOR_CALLS(cublasD, cublasId, double)

// clang-format on
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)
