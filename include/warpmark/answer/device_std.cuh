#pragma once

// The parts of the C and C++ libraries that kernels use.

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;
using ssize_t = long;
using uint = unsigned int;
using ushort = unsigned short;
using ulong = unsigned long;

// CUDA's headers may have defined any of these groups.
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7F800000U)
#endif
#ifndef NAN
#define NAN __builtin_bit_cast(float, 0x7FC00000U)
#endif
#ifndef HUGE_VAL
#define HUGE_VALF __builtin_bit_cast(float, 0x7F800000U)
#define HUGE_VAL double(INFINITY)
#endif
#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#endif
#ifndef INT32_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define SIZE_MAX 18446744073709551615UL
#endif
#ifndef CHAR_BIT
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-SHRT_MAX - 1)
#define USHRT_MAX 65535
#define ULONG_MAX 18446744073709551615UL
#define ULLONG_MAX 18446744073709551615ULL
#endif
#ifndef UINT64_MAX
#define INT8_MAX 127
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define UINT64_MAX ULONG_MAX
#endif
#ifndef INT64_C
#define UINT32_C(value) value##U
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
#endif
#define MAXFLOAT FLT_MAX
#define M_PIf 3.14159265358979323846f
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG10E 0.43429448190325182765
#define M_PI_4 0.78539816339744830962
#define M_LOG2E 1.4426950408889634074

namespace std {

using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t,
    ::intptr_t, ::uintptr_t, ::size_t, ::ptrdiff_t;
using nullptr_t = decltype(nullptr);

template <class T>
constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}
template <class T>
constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}
template <class T>
constexpr T min(initializer_list<T> values) {
  T least = *values.begin();
  for (const T& value : values) least = min(least, value);
  return least;
}
template <class T>
constexpr T max(initializer_list<T> values) {
  T most = *values.begin();
  for (const T& value : values) most = max(most, value);
  return most;
}
template <class T>
constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return min(max(value, low), high);
}
template <class T>
constexpr void swap(T& a, T& b) {
  T old_a = a;
  a = b;
  b = old_a;
}

template <class T, T Value>
struct integral_constant {
  static constexpr T value = Value;
  constexpr operator T() const { return Value; }
};
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;

template <class A, class B>
struct is_same : false_type {};
template <class T>
struct is_same<T, T> : true_type {};
template <class A, class B>
constexpr bool is_same_v = is_same<A, B>::value;
template <class T>
constexpr bool is_floating_point_v =
    is_same_v<const T, const float> || is_same_v<const T, const double>;
template <class T>
struct is_floating_point : integral_constant<bool, is_floating_point_v<T>> {};

template <class T, class... Others>
constexpr bool warpmark_is_any_of = (is_same_v<const T, const Others> || ...);
template <class T>
constexpr bool is_integral_v =
    warpmark_is_any_of<T, bool, char, int8_t, uint8_t, short, ushort, int, uint, long, ulong,
                       long long, unsigned long long>;
template <class T>
struct is_integral : integral_constant<bool, is_integral_v<T>> {};
template <class T>
constexpr bool is_arithmetic_v = is_integral_v<T> || is_floating_point_v<T>;
template <class T>
struct is_arithmetic : integral_constant<bool, is_arithmetic_v<T>> {};

template <bool Condition, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool Condition, class A, class B>
using conditional_t = typename conditional<Condition, A, B>::type;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

// The general case is for integers.
template <class T>
struct numeric_limits {
  static constexpr bool is_signed = T(-1) < T(0);
  static constexpr bool is_integer = true;
  static constexpr bool has_infinity = false;
  static constexpr int digits = 8 * sizeof(T) - is_signed;
  static constexpr T max() { return T(~0ULL >> (64 - 8 * sizeof(T) + is_signed)); }
  static constexpr T min() { return is_signed ? T(-max() - 1) : T(0); }
  static constexpr T lowest() { return min(); }
  static constexpr T infinity() { return 0; }
  static constexpr T epsilon() { return 0; }
  static constexpr T quiet_NaN() { return 0; }
};
template <class T>
struct numeric_limits<const T> : numeric_limits<T> {};

#define WARPMARK_FLOAT_LIMITS(Type, largest, smallest, step, bits)  \
  template <>                                                       \
  struct numeric_limits<Type> {                                     \
    static constexpr bool is_signed = true;                         \
    static constexpr bool is_integer = false;                       \
    static constexpr bool has_infinity = true;                      \
    static constexpr int digits = bits;                             \
    static constexpr auto max() { return largest; }                 \
    static constexpr auto min() { return smallest; }                \
    static constexpr auto denorm_min() { return smallest * step; }  \
    static constexpr auto lowest() { return -largest; }             \
    static constexpr auto epsilon() { return step; }                \
    static constexpr decltype(step) infinity() { return INFINITY; } \
    static constexpr decltype(step) quiet_NaN() { return NAN; }     \
  }
WARPMARK_FLOAT_LIMITS(float, FLT_MAX, FLT_MIN, FLT_EPSILON, 24);
WARPMARK_FLOAT_LIMITS(double, DBL_MAX, DBL_MIN, DBL_EPSILON, 53);

}  // namespace std

// NVRTC has each function for float and for double. <cmath> also takes integers and mixed types,
// as doubles.
template <class... T>
concept WarpmarkPromoted = (std::is_arithmetic_v<T> && ...) && !(std::is_same_v<T, float> && ...) &&
                           !(std::is_same_v<T, double> && ...);
#define WARPMARK_PROMOTE(function)                                      \
  template <class... T>                                                 \
    requires WarpmarkPromoted<T...>                                     \
  auto function(T... values) -> decltype(function(double(values)...)) { \
    return function(double(values)...);                                 \
  }
// clang-format off
WARPMARK_PROMOTE(exp) WARPMARK_PROMOTE(exp2) WARPMARK_PROMOTE(expm1) WARPMARK_PROMOTE(log)
WARPMARK_PROMOTE(log2) WARPMARK_PROMOTE(log10) WARPMARK_PROMOTE(log1p) WARPMARK_PROMOTE(sqrt)
WARPMARK_PROMOTE(cbrt) WARPMARK_PROMOTE(sin) WARPMARK_PROMOTE(cos) WARPMARK_PROMOTE(tan)
WARPMARK_PROMOTE(asin) WARPMARK_PROMOTE(acos) WARPMARK_PROMOTE(atan) WARPMARK_PROMOTE(sinh)
WARPMARK_PROMOTE(cosh) WARPMARK_PROMOTE(tanh) WARPMARK_PROMOTE(asinh) WARPMARK_PROMOTE(acosh)
WARPMARK_PROMOTE(atanh) WARPMARK_PROMOTE(erf) WARPMARK_PROMOTE(erfc) WARPMARK_PROMOTE(lgamma)
WARPMARK_PROMOTE(tgamma) WARPMARK_PROMOTE(floor) WARPMARK_PROMOTE(ceil) WARPMARK_PROMOTE(round)
WARPMARK_PROMOTE(lround) WARPMARK_PROMOTE(llround) WARPMARK_PROMOTE(trunc) WARPMARK_PROMOTE(rint)
WARPMARK_PROMOTE(lrint) WARPMARK_PROMOTE(llrint) WARPMARK_PROMOTE(nearbyint) WARPMARK_PROMOTE(fabs)
WARPMARK_PROMOTE(isnan) WARPMARK_PROMOTE(isinf) WARPMARK_PROMOTE(isfinite) WARPMARK_PROMOTE(signbit)
WARPMARK_PROMOTE(pow) WARPMARK_PROMOTE(fmod) WARPMARK_PROMOTE(remainder) WARPMARK_PROMOTE(atan2)
WARPMARK_PROMOTE(hypot) WARPMARK_PROMOTE(fmax) WARPMARK_PROMOTE(fmin) WARPMARK_PROMOTE(fdim)
WARPMARK_PROMOTE(copysign) WARPMARK_PROMOTE(nextafter) WARPMARK_PROMOTE(fma)
    // clang-format on

    namespace std {
  using ::abs, ::isnan, ::isinf, ::isfinite, ::signbit, ::memcpy, ::memset, ::fabs, ::fabsf, ::exp,
      ::expf, ::exp2, ::exp2f, ::expm1, ::expm1f, ::log, ::logf, ::log2, ::log2f, ::log10, ::log10f,
      ::log1p, ::log1pf, ::sqrt, ::sqrtf, ::cbrt, ::cbrtf, ::pow, ::powf, ::sin, ::sinf, ::cos,
      ::cosf, ::tan, ::tanf, ::asin, ::asinf, ::acos, ::acosf, ::atan, ::atanf, ::atan2, ::atan2f,
      ::sinh, ::sinhf, ::cosh, ::coshf, ::tanh, ::tanhf, ::asinh, ::asinhf, ::acosh, ::acoshf,
      ::atanh, ::atanhf, ::erf, ::erff, ::erfc, ::erfcf, ::floor, ::floorf, ::ceil, ::ceilf,
      ::round, ::roundf, ::lround, ::lroundf, ::trunc, ::truncf, ::rint, ::rintf, ::lrint, ::lrintf,
      ::nearbyint, ::nearbyintf, ::fmod, ::fmodf, ::remainder, ::remainderf, ::fmax, ::fmaxf,
      ::fmin, ::fminf, ::fdim, ::fdimf, ::fma, ::fmaf, ::copysign, ::copysignf, ::hypot, ::hypotf,
      ::ldexp, ::ldexpf, ::frexp, ::frexpf, ::modf, ::modff, ::lgamma, ::lgammaf, ::tgamma,
      ::tgammaf, ::llround, ::llroundf, ::llrint, ::llrintf, ::nextafter, ::nextafterf, ::labs,
      ::llabs, ::logb, ::ilogb, ::scalbn, ::nan, ::nanf, ::printf;
}  // namespace std
