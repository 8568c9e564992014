#pragma once

// Names that kernels seldom use, and that nvcc has through glibc, GNU C++ and LibTorch.

#include "warpmark/answer/device_torch.cuh"

// From cuda.h, which NVRTC cannot read.
#ifndef __cuda_cuda_h__
typedef struct alignas(64) CUtensorMap_st {
  unsigned long long opaque[16];
} CUtensorMap;
#endif

// C++17 dropped the keyword, and nvcc only warns of it.
#define register

// NVRTC has no __builtin_offsetof, and what CUDA's headers put in its place is not a constant.
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))

#define __builtin_inff() INFINITY
#define __builtin_inf() double(INFINITY)
#define __builtin_huge_valf() INFINITY
#define __builtin_fabsf fabsf
#define __builtin_sqrtf sqrtf

#ifndef FLT_MANT_DIG
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#endif
#ifndef FLT_TRUE_MIN
#define FLT_TRUE_MIN 0x1p-149f
#endif
#ifndef SCHAR_MAX
#define SCHAR_MAX INT8_MAX
#define SCHAR_MIN INT8_MIN
#endif
#ifndef PTRDIFF_MAX
#define PTRDIFF_MAX LONG_MAX
#define INTPTR_MAX LONG_MAX
#define UINTPTR_MAX ULONG_MAX
#endif
#ifndef INT32_C
#define INT32_C(value) value
#endif
#define RAND_MAX INT_MAX
#define M_Ef float(M_E)
#define M_LN2f float(M_LN2)
#define M_LOG2Ef float(M_LOG2E)
#define M_SQRT2f float(M_SQRT2)
#define M_SQRT1_2f float(M_SQRT1_2)
#define M_2_PIf float(M_2_PI)
#define M_2_SQRTPIf float(M_2_SQRTPI)

using u_char = unsigned char;
using u_int = unsigned int;
using u_int8_t = uint8_t;
using u_int16_t = uint16_t;
using u_int32_t = uint32_t;
using u_int64_t = uint64_t;
using float_t = float;
using double_t = double;

#define C10_RESTRICT __restrict
#define C10_ALWAYS_INLINE __forceinline__
#define C10_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define C10_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

template <class T, class Value>
void gpuAtomicAddNoReturn(T* address, Value value) {
  gpuAtomicAdd(address, value);
}

// NVRTC leaves out the device's runtime. The rest of that needs relocatable device code.
#ifndef __CUDA_DEVICE_RUNTIME_API_H__
inline void cudaGridDependencySynchronize() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
inline void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
#endif

// NVRTC has these for other types alone. A template gives way if it comes to have them.
#if __CUDACC_VER_MAJOR__ >= 13
#define WARPMARK_MAKE_VECTOR(Vector, Element)                        \
  template <int = 0>                                                 \
  Vector make_##Vector(Element x, Element y, Element z, Element w) { \
    return {x, y, z, w};                                             \
  }
WARPMARK_MAKE_VECTOR(long4_16a, long)
WARPMARK_MAKE_VECTOR(long4_32a, long)
WARPMARK_MAKE_VECTOR(ulong4_16a, unsigned long)
WARPMARK_MAKE_VECTOR(ulong4_32a, unsigned long)
#undef WARPMARK_MAKE_VECTOR
#endif

namespace std {

using ::free, ::malloc, ::logbf, ::ilogbf, ::remquo, ::remquof, ::scalbnf;

template <class T, size_t Count>
constexpr size_t size(const T (&)[Count]) {
  return Count;
}
template <class T, size_t Count>
constexpr T* begin(T (&values)[Count]) {
  return values;
}
template <class T, size_t Count>
constexpr T* end(T (&values)[Count]) {
  return values + Count;
}

}  // namespace std

namespace at {

template <class T>
constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}
template <class T>
constexpr T round_up(T a, T b) {
  return ceil_div(a, b) * b;
}

// What indexing a packed accessor gives.
template <class T, size_t Rank, template <class> class = DefaultPtrTraits, class Index = int64_t>
using TensorAccessor = TensorSlice<T, Rank, Index>;

}  // namespace at
