#pragma once

// The parts of LibTorch that kernels use, with the layout that the host's have.

#include "warpmark/answer/device_std.cuh"

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP(i, n)                                              \
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < (n); \
       i += int64_t{blockDim.x} * gridDim.x)

namespace c10 {

struct alignas(2) Half {
  Half() = default;
  Half(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(x) : "f"(value)); }
  operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(x));
    return value;
  }
#ifdef __CUDA_FP16_H__
  Half(const __half& value) : x(__half_as_ushort(value)) {}
  operator __half() const { return __ushort_as_half(x); }
#endif
  unsigned short x;
};

struct alignas(2) BFloat16 {
  BFloat16() = default;
  BFloat16(float value) {
    const unsigned bits = __float_as_uint(value);
    // Rounds to nearest, ties to even.
    x = value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
  operator float() const { return __uint_as_float(unsigned{x} << 16); }
#ifdef __CUDA_BF16_H__
  BFloat16(const __nv_bfloat16& value) : x(__bfloat16_as_ushort(value)) {}
  explicit operator __nv_bfloat16() const { return __ushort_as_bfloat16(x); }
#endif
  unsigned short x;
};

template <class T>
concept ReducedFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;
template <class T>
concept Number = ReducedFloat<T> || std::is_arithmetic_v<T>;
template <class A, class B>
concept ReducedPair = Number<A> && Number<B> && (ReducedFloat<A> || ReducedFloat<B>);

// As in LibTorch, a float or a double widens the result, and an integer does not.
template <class A, class B>
using ResultOf = std::conditional_t<
    std::is_floating_point_v<A> || std::is_integral_v<B>, A,
    std::conditional_t<std::is_floating_point_v<B> || std::is_integral_v<A> || std::is_same_v<A, B>,
                       B, float>>;
template <class T>
using Widened = std::conditional_t<ReducedFloat<T>, float, T>;

// Spelled out, since the conversions to float and to __half would be equally good.
#define WARPMARK_ARITHMETIC(op)                \
  template <class A, class B>                  \
    requires ReducedPair<A, B>                 \
  ResultOf<A, B> operator op(A a, B b) {       \
    return Widened<A>(a) op Widened<B>(b);     \
  }                                            \
  template <class A, class B>                  \
    requires ReducedPair<A, B>                 \
  A& operator op## = (A & a, B b) {            \
    return a = Widened<A>(a) op Widened<B>(b); \
  }
#define WARPMARK_COMPARISON(op)            \
  template <class A, class B>              \
    requires ReducedPair<A, B>             \
  bool operator op(A a, B b) {             \
    return Widened<A>(a) op Widened<B>(b); \
  }
// clang-format off
WARPMARK_ARITHMETIC(+) WARPMARK_ARITHMETIC(-) WARPMARK_ARITHMETIC(*) WARPMARK_ARITHMETIC(/)
WARPMARK_COMPARISON(<) WARPMARK_COMPARISON(<=) WARPMARK_COMPARISON(>) WARPMARK_COMPARISON(>=)
WARPMARK_COMPARISON(==) WARPMARK_COMPARISON(!=)

template <ReducedFloat T>
T operator-(T a) { return -float(a); }
// clang-format on

namespace cuda::compat {
using ::abs, ::ceil, ::copysign, ::exp, ::floor, ::log, ::log1p, ::max, ::min, ::pow, ::rsqrt,
    ::sqrt, ::tan, ::tanh;
}

}  // namespace c10

template <c10::ReducedFloat T>
T __ldg(const T* address) {
  return *address;
}

template <c10::ReducedFloat T>
T atomicAdd(T* address, float value) {
  T old = *address;
  while (true) {
    const unsigned short seen = atomicCAS(&address->x, old.x, T(old + T(value)).x);
    if (seen == old.x) return old;
    old.x = seen;
  }
}

template <class T, class Value>
T gpuAtomicAdd(T* address, Value value) {
  return atomicAdd(address, T(value));
}

namespace std {
WARPMARK_FLOAT_LIMITS(c10::Half, 65504.0f, 0x1p-14f, 0x1p-10f, 11);
WARPMARK_FLOAT_LIMITS(c10::BFloat16, 0x1.fep127f, 0x1p-126f, 0x1p-7f, 8);
}  // namespace std

namespace at {

using c10::BFloat16, c10::Half;

template <class T>
using opmath_type = std::conditional_t<c10::ReducedFloat<T>, float, T>;
template <class T, bool IsCuda>
using acc_type =
    std::conditional_t<std::is_floating_point_v<opmath_type<T>>, opmath_type<T>, int64_t>;

template <class T>
struct DefaultPtrTraits {};
template <class T>
struct RestrictPtrTraits {};

template <class T, size_t Rank, class Index>
struct TensorSlice {
  T* data_;
  const Index* sizes_;
  const Index* strides_;

  T* data() const { return data_; }
  Index size(Index dimension) const { return sizes_[dimension]; }
  Index stride(Index dimension) const { return strides_[dimension]; }
  decltype(auto) operator[](Index i) const {
    if constexpr (Rank == 1) {
      return data_[i * strides_[0]];
    } else {
      return TensorSlice<T, Rank - 1, Index>{data_ + i * strides_[0], sizes_ + 1, strides_ + 1};
    }
  }
};

template <class T, size_t Rank, template <class> class = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
  T* data_;
  Index sizes_[Rank];
  Index strides_[Rank];

  T* data() const { return data_; }
  Index size(Index dimension) const { return sizes_[dimension]; }
  Index stride(Index dimension) const { return strides_[dimension]; }
  decltype(auto) operator[](Index i) const {
    return TensorSlice<T, Rank, Index>{data_, sizes_, strides_}[i];
  }
};

template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, Rank, Traits, Index>;
template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, Rank, Traits, int32_t>;
template <class T, size_t Rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, Rank, Traits, int64_t>;

}  // namespace at

namespace torch {
using namespace at;
}
