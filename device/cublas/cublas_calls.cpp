// cuBLAS's GEMM family, each in the general form that cublas_product.h takes.

#include "device/cublas/cublas_product.h"

using warpmark::run_gemm;
using warpmark::run_gemv;
using warpmark::runtime::ComputeType;

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): these are cuBLAS's names.
// clang-format off

#define WARPMARK_DEFINE_GEMMS(prefix, T, type)                                                 \
  WARPMARK_GEMM(prefix##gemm, T) {                                                             \
    return run_gemm({__func__, handle, m, n, k, alpha, {a, type, lda, 0, op_a},                \
                     {b, type, ldb, 0, op_b}, beta, {c, type, ldc}, ComputeType(type).value}); \
  }                                                                                            \
  WARPMARK_GEMM_BATCHED(prefix##gemmBatched, T) {                                              \
    return run_gemm({__func__, handle, m, n, k, alpha,                                         \
                     {static_cast<const void*>(a), type, lda, 0, op_a},                        \
                     {static_cast<const void*>(b), type, ldb, 0, op_b}, beta,                  \
                     {static_cast<const void*>(c), type, ldc}, ComputeType(type).value,        \
                     batches, true});                                                          \
  }                                                                                            \
  WARPMARK_GEMM_STRIDED(prefix##gemmStridedBatched, T) {                                       \
    return run_gemm({__func__, handle, m, n, k, alpha, {a, type, lda, stride_a, op_a},         \
                     {b, type, ldb, stride_b, op_b}, beta, {c, type, ldc, stride_c},           \
                     ComputeType(type).value, batches});                                       \
  }

#define WARPMARK_DEFINE_GEMVS(prefix, T, type)                                                 \
  WARPMARK_GEMV(prefix##gemv, T) {                                                             \
    return run_gemv({__func__, handle, m, n, 0, alpha, {a, type, lda, 0, op_a},                \
                     {x, type, incx}, beta, {y, type, incy}, ComputeType(type).value});        \
  }                                                                                            \
  WARPMARK_GEMV_STRIDED(prefix##gemvStridedBatched, T) {                                       \
    return run_gemv({__func__, handle, m, n, 0, alpha, {a, type, lda, stride_a, op_a},         \
                     {x, type, incx, stride_x}, beta, {y, type, incy, stride_y},               \
                     ComputeType(type).value, batches});                                       \
  }

WARPMARK_DEFINE_GEMMS(cublasH, __half, CUDA_R_16F)
WARPMARK_DEFINE_GEMMS(cublasS, float, CUDA_R_32F)
WARPMARK_DEFINE_GEMMS(cublasD, double, CUDA_R_64F)
WARPMARK_DEFINE_GEMVS(cublasS, float, CUDA_R_32F)
WARPMARK_DEFINE_GEMVS(cublasD, double, CUDA_R_64F)

cublasStatus_t cublasSgemmEx(WARPMARK_GEMM_SHAPE, const float* alpha, const void* a,
                             cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                             int ldb, const float* beta, void* c, cudaDataType type_c, int ldc) {
  return run_gemm({__func__, handle, m, n, k, alpha, {a, type_a, lda, 0, op_a},
                   {b, type_b, ldb, 0, op_b}, beta, {c, type_c, ldc}, CUBLAS_COMPUTE_32F});
}

cublasStatus_t cublasGemmEx(WARPMARK_GEMM_SHAPE, const void* alpha, const void* a,
                            cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                            int ldb, const void* beta, void* c, cudaDataType type_c, int ldc,
                            ComputeType compute, cublasGemmAlgo_t /*algorithm*/) {
  return run_gemm({__func__, handle, m, n, k, alpha, {a, type_a, lda, 0, op_a},
                   {b, type_b, ldb, 0, op_b}, beta, {c, type_c, ldc}, compute.value});
}

cublasStatus_t cublasGemmBatchedEx(WARPMARK_GEMM_SHAPE, const void* alpha, const void* const* a,
                                   cudaDataType type_a, int lda, const void* const* b,
                                   cudaDataType type_b, int ldb, const void* beta, void* const* c,
                                   cudaDataType type_c, int ldc, int batches, ComputeType compute,
                                   cublasGemmAlgo_t /*algorithm*/) {
  return run_gemm({__func__, handle, m, n, k, alpha,
                   {static_cast<const void*>(a), type_a, lda, 0, op_a},
                   {static_cast<const void*>(b), type_b, ldb, 0, op_b}, beta,
                   {static_cast<const void*>(c), type_c, ldc}, compute.value, batches, true});
}

cublasStatus_t cublasGemmStridedBatchedEx(WARPMARK_GEMM_SHAPE, const void* alpha, const void* a,
                                          cudaDataType type_a, int lda, long long stride_a,
                                          const void* b, cudaDataType type_b, int ldb,
                                          long long stride_b, const void* beta, void* c,
                                          cudaDataType type_c, int ldc, long long stride_c,
                                          int batches, ComputeType compute,
                                          cublasGemmAlgo_t /*algorithm*/) {
  return run_gemm({__func__, handle, m, n, k, alpha, {a, type_a, lda, stride_a, op_a},
                   {b, type_b, ldb, stride_b, op_b}, beta, {c, type_c, ldc, stride_c},
                   compute.value, batches});
}

// clang-format on
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)
