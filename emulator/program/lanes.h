#pragma once

// The register file is an array of rows, each one 32-bit word for every lane. A 64-bit register is
// two rows, low words first, so reading its low half is free. A predicate is a lane mask in the
// first word of a row. The bits above an 8- or 16-bit value are undefined.

#include <array>
#include <bit>
#include <type_traits>

#include "emulator/ptx/types.h"

// For code that must take on the vector instructions of its caller.
#define WARPMARK_INLINE [[gnu::always_inline]] inline
#define WARPMARK_AVX2 [[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]]

namespace warpmark::emulator {

inline constexpr int warp_size = 32;

using LaneMask = U32;
inline constexpr LaneMask all_lanes = ~LaneMask{0};

struct alignas(64) Row : std::array<U32, warp_size> {};
using RowIndex = U32;

constexpr LaneMask lane_bit(int lane) { return LaneMask{1} << lane; }
constexpr bool has_lane(LaneMask mask, int lane) { return (mask & lane_bit(lane)) != 0; }
constexpr int first_lane(LaneMask mask) { return std::countr_zero(mask); }

// Vectorisers handle a table better than a shift by the loop counter.
inline constexpr Row lane_bits = [] {
  Row bits{};
  for (int lane = 0; lane < warp_size; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

// The lanes of a mask, as a range.
class Lanes {
 public:
  explicit Lanes(LaneMask mask) : mask_(mask) {}

  Lanes begin() const { return *this; }
  static Lanes end() { return Lanes(0); }
  int operator*() const { return first_lane(mask_); }
  void operator++() { mask_ &= mask_ - 1; }
  bool operator==(const Lanes&) const = default;

 private:
  LaneMask mask_;
};

template <class T>
inline constexpr int rows_of = sizeof(T) == 8 ? 2 : 1;

template <class T>
WARPMARK_INLINE T from_bits(U64 bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<U32>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

// Single-precision arithmetic on a GPU has one NaN, whatever its operands were.
template <class T>
WARPMARK_INLINE auto to_bits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_isnan(value) ? U32{0x7FFFFFFF} : std::bit_cast<U32>(value);
  } else if constexpr (sizeof(T) == 8) {
    return std::bit_cast<U64>(value);
  } else {
    return static_cast<U32>(value);
  }
}

template <class T>
WARPMARK_INLINE T read_lane(const Row* rows, int lane) {
  if constexpr (sizeof(T) == 8) {
    return from_bits<T>(U64{rows[1][lane]} << 32 | rows[0][lane]);
  } else {
    return from_bits<T>(rows[0][lane]);
  }
}

template <class T>
WARPMARK_INLINE void write_lane(Row* rows, int lane, T value) {
  const auto bits = to_bits(value);
  rows[0][lane] = static_cast<U32>(bits);
  if constexpr (sizeof(T) == 8) rows[1][lane] = static_cast<U32>(bits >> 32);
}

inline U64 read_bits(const Row* rows, int lane, bool is_wide) {
  return is_wide ? read_lane<U64>(rows, lane) : rows[0][lane];
}

inline void write_bits(Row* rows, int lane, U64 bits, bool is_wide) {
  rows[0][lane] = static_cast<U32>(bits);
  if (is_wide) rows[1][lane] = static_cast<U32>(bits >> 32);
}

WARPMARK_INLINE void write_row(Row& destination, const Row& values, LaneMask mask) {
  if (mask == all_lanes) {
    destination = values;
    return;
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    const U32 chosen = (mask & lane_bits[lane]) != 0 ? ~U32{0} : 0;
    destination[lane] = (values[lane] & chosen) | (destination[lane] & ~chosen);
  }
}

WARPMARK_INLINE void write_predicate(Row& destination, LaneMask values, LaneMask mask) {
  destination[0] = (values & mask) | (destination[0] & ~mask);
}

}  // namespace warpmark::emulator
