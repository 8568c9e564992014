#pragma once

// Stands in for cublas_v2.h with the GEMM family and the common calls on vectors, which Warpmark
// runs through LibTorch. The names and values are cuBLAS's; C++ linkage keeps the symbols apart
// from those of a CUDA build. The compiler reads this file to tell which names an answer may use.

#include "warpmark/answer/cuda_calls.h"

#include <cuda_fp16.h>
#include <library_types.h>

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): these are cuBLAS's names.
enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16,
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublasSideMode_t { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT };
enum cublasPointerMode_t { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE };
enum cublasAtomicsMode_t { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED };
enum cublasMath_t {
  CUBLAS_DEFAULT_MATH = 0,
  CUBLAS_TENSOR_OP_MATH = 1,
  CUBLAS_PEDANTIC_MATH = 2,
  CUBLAS_TF32_TENSOR_OP_MATH = 3,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
};
enum cublasComputeType_t {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_16F_PEDANTIC = 65,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC = 69,
  CUBLAS_COMPUTE_64F = 70,
  CUBLAS_COMPUTE_64F_PEDANTIC = 71,
  CUBLAS_COMPUTE_32I = 72,
  CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
};
enum cublasGemmAlgo_t {
  CUBLAS_GEMM_DEFAULT = -1,
  CUBLAS_GEMM_DFALT = -1,
  CUBLAS_GEMM_ALGO0 = 0,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99,
  CUBLAS_GEMM_ALGO0_TENSOR_OP = 100,
};
using cublasDataType_t = cudaDataType;
struct cublasContext;
using cublasHandle_t = cublasContext*;

namespace warpmark::runtime {

// The Ex calls take either kind of enumeration. Integers stand for all that Warpmark lacks.
struct ComputeType {
  ComputeType(cublasComputeType_t type) : value(type) {}
  ComputeType(cudaDataType type)
      : value(type == CUDA_R_16F   ? CUBLAS_COMPUTE_16F
              : type == CUDA_R_32F ? CUBLAS_COMPUTE_32F
              : type == CUDA_R_64F ? CUBLAS_COMPUTE_64F
                                   : CUBLAS_COMPUTE_32I) {}
  cublasComputeType_t value;
};

}  // namespace warpmark::runtime

#pragma GCC visibility push(default)

cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t size_bytes);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);

#define WARPMARK_GEMM_SHAPE \
  cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k

#define WARPMARK_GEMM(name, T)                                                              \
  cublasStatus_t name(WARPMARK_GEMM_SHAPE, const T* alpha, const T* a, int lda, const T* b, \
                      int ldb, const T* beta, T* c, int ldc)
#define WARPMARK_GEMM_BATCHED(name, T)                                                 \
  cublasStatus_t name(WARPMARK_GEMM_SHAPE, const T* alpha, const T* const* a, int lda, \
                      const T* const* b, int ldb, const T* beta, T* const* c, int ldc, \
                      int batches)
#define WARPMARK_GEMM_STRIDED(name, T)                                                            \
  cublasStatus_t name(WARPMARK_GEMM_SHAPE, const T* alpha, const T* a, int lda,                   \
                      long long stride_a, const T* b, int ldb, long long stride_b, const T* beta, \
                      T* c, int ldc, long long stride_c, int batches)
#define WARPMARK_GEMV(name, T)                                                                     \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, int m, int n, const T* alpha, \
                      const T* a, int lda, const T* x, int incx, const T* beta, T* y, int incy)
#define WARPMARK_GEMV_STRIDED(name, T)                                                             \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, int m, int n, const T* alpha, \
                      const T* a, int lda, long long stride_a, const T* x, int incx,               \
                      long long stride_x, const T* beta, T* y, int incy, long long stride_y,       \
                      int batches)
#define WARPMARK_AXPY(name, T)                                                                  \
  cublasStatus_t name(cublasHandle_t handle, int n, const T* alpha, const T* x, int incx, T* y, \
                      int incy)
#define WARPMARK_SCAL(name, T) \
  cublasStatus_t name(cublasHandle_t handle, int n, const T* alpha, T* x, int incx)
#define WARPMARK_PAIR(name, X, Y) \
  cublasStatus_t name(cublasHandle_t handle, int n, X* x, int incx, Y* y, int incy)
#define WARPMARK_DOT(name, T)                                                                   \
  cublasStatus_t name(cublasHandle_t handle, int n, const T* x, int incx, const T* y, int incy, \
                      T* result)
#define WARPMARK_REDUCTION(name, T, Result) \
  cublasStatus_t name(cublasHandle_t handle, int n, const T* x, int incx, Result* result)
#define WARPMARK_GER(name, T)                                                                    \
  cublasStatus_t name(cublasHandle_t handle, int m, int n, const T* alpha, const T* x, int incx, \
                      const T* y, int incy, T* a, int lda)
#define WARPMARK_GEAM(name, T)                                                               \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, \
                      int m, int n, const T* alpha, const T* a, int lda, const T* beta,      \
                      const T* b, int ldb, T* c, int ldc)
#define WARPMARK_DGMM(name, T)                                                                \
  cublasStatus_t name(cublasHandle_t handle, cublasSideMode_t side, int m, int n, const T* a, \
                      int lda, const T* x, int incx, T* c, int ldc)

WARPMARK_AXPY(cublasSaxpy, float);
WARPMARK_SCAL(cublasSscal, float);
WARPMARK_PAIR(cublasScopy, const float, float);
WARPMARK_PAIR(cublasSswap, float, float);
WARPMARK_DOT(cublasSdot, float);
WARPMARK_REDUCTION(cublasSnrm2, float, float);
WARPMARK_REDUCTION(cublasSasum, float, float);
WARPMARK_REDUCTION(cublasIsamax, float, int);
WARPMARK_REDUCTION(cublasIsamin, float, int);
WARPMARK_GER(cublasSger, float);
WARPMARK_GEAM(cublasSgeam, float);
WARPMARK_DGMM(cublasSdgmm, float);
WARPMARK_AXPY(cublasDaxpy, double);
WARPMARK_SCAL(cublasDscal, double);
WARPMARK_PAIR(cublasDcopy, const double, double);
WARPMARK_PAIR(cublasDswap, double, double);
WARPMARK_DOT(cublasDdot, double);
WARPMARK_REDUCTION(cublasDnrm2, double, double);
WARPMARK_REDUCTION(cublasDasum, double, double);
WARPMARK_REDUCTION(cublasIdamax, double, int);
WARPMARK_REDUCTION(cublasIdamin, double, int);
WARPMARK_GER(cublasDger, double);
WARPMARK_GEAM(cublasDgeam, double);
WARPMARK_DGMM(cublasDdgmm, double);
WARPMARK_GEMM(cublasHgemm, __half);
WARPMARK_GEMM(cublasSgemm, float);
WARPMARK_GEMM(cublasDgemm, double);
WARPMARK_GEMM_BATCHED(cublasHgemmBatched, __half);
WARPMARK_GEMM_BATCHED(cublasSgemmBatched, float);
WARPMARK_GEMM_BATCHED(cublasDgemmBatched, double);
WARPMARK_GEMM_STRIDED(cublasHgemmStridedBatched, __half);
WARPMARK_GEMM_STRIDED(cublasSgemmStridedBatched, float);
WARPMARK_GEMM_STRIDED(cublasDgemmStridedBatched, double);
WARPMARK_GEMV(cublasSgemv, float);
WARPMARK_GEMV(cublasDgemv, double);
WARPMARK_GEMV_STRIDED(cublasSgemvStridedBatched, float);
WARPMARK_GEMV_STRIDED(cublasDgemvStridedBatched, double);

cublasStatus_t cublasSgemmEx(WARPMARK_GEMM_SHAPE, const float* alpha, const void* a,
                             cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                             int ldb, const float* beta, void* c, cudaDataType type_c, int ldc);
cublasStatus_t cublasGemmEx(WARPMARK_GEMM_SHAPE, const void* alpha, const void* a,
                            cudaDataType type_a, int lda, const void* b, cudaDataType type_b,
                            int ldb, const void* beta, void* c, cudaDataType type_c, int ldc,
                            warpmark::runtime::ComputeType compute, cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmBatchedEx(WARPMARK_GEMM_SHAPE, const void* alpha, const void* const* a,
                                   cudaDataType type_a, int lda, const void* const* b,
                                   cudaDataType type_b, int ldb, const void* beta, void* const* c,
                                   cudaDataType type_c, int ldc, int batches,
                                   warpmark::runtime::ComputeType compute,
                                   cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmStridedBatchedEx(WARPMARK_GEMM_SHAPE, const void* alpha, const void* a,
                                          cudaDataType type_a, int lda, long long stride_a,
                                          const void* b, cudaDataType type_b, int ldb,
                                          long long stride_b, const void* beta, void* c,
                                          cudaDataType type_c, int ldc, long long stride_c,
                                          int batches, warpmark::runtime::ComputeType compute,
                                          cublasGemmAlgo_t algorithm);

namespace warpmark::runtime {

// LibTorch's own handle: on the default stream, and with TF32 if LibTorch allows it.
cublasHandle_t shared_cublas_handle();
// Throws a message that names the call, unless `status` is success.
void check_cublas_call(cublasStatus_t status, const char* call);

}  // namespace warpmark::runtime

#pragma GCC visibility pop

#define cublasCreate_v2 cublasCreate
#define cublasDestroy_v2 cublasDestroy
#define cublasSetStream_v2 cublasSetStream
#define cublasGetStream_v2 cublasGetStream
#define cublasSetPointerMode_v2 cublasSetPointerMode
#define cublasSgemm_v2 cublasSgemm
#define cublasDgemm_v2 cublasDgemm
#define cublasSgemv_v2 cublasSgemv
#define cublasDgemv_v2 cublasDgemv
#define cublasSaxpy_v2 cublasSaxpy
#define cublasSscal_v2 cublasSscal
#define cublasScopy_v2 cublasScopy
#define cublasSswap_v2 cublasSswap
#define cublasSdot_v2 cublasSdot
#define cublasSnrm2_v2 cublasSnrm2
#define cublasSasum_v2 cublasSasum
#define cublasSger_v2 cublasSger
#define cublasIsamax_v2 cublasIsamax
#define cublasIsamin_v2 cublasIsamin
#define cublasDaxpy_v2 cublasDaxpy
#define cublasDscal_v2 cublasDscal
#define cublasDcopy_v2 cublasDcopy
#define cublasDswap_v2 cublasDswap
#define cublasDdot_v2 cublasDdot
#define cublasDnrm2_v2 cublasDnrm2
#define cublasDasum_v2 cublasDasum
#define cublasDger_v2 cublasDger
#define cublasIdamax_v2 cublasIdamax
#define cublasIdamin_v2 cublasIdamin
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)
