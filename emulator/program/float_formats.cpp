#include "emulator/program/float_formats.h"

#include <algorithm>
#include <bit>

namespace warpmark::emulator {
namespace {

constexpr FloatFormat double_format{11, 52};

struct Scaled {
  bool negative;
  U64 magnitude;
  int exponent;
};

Scaled split_finite(U64 bits, FloatFormat format) {
  const int field = static_cast<int>((bits & format.infinity()) >> format.fraction_bits);
  const U64 hidden_bit = field == 0 ? 0 : U64{1} << format.fraction_bits;
  return {(bits & format.sign_bit()) != 0, (bits & low_bits(format.fraction_bits)) | hidden_bit,
          std::max(field, 1) - format.bias() - format.fraction_bits};
}

bool is_away_from_zero(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::down : Rounding::up);
}

U64 drop_bits(const Scaled& value, int count, Rounding rounding) {
  if (count <= 0) return value.magnitude << -count;
  const U64 kept = count < 64 ? value.magnitude >> count : 0;
  const U64 dropped = value.magnitude & low_bits(count);
  if (rounding != Rounding::nearest_even) {
    return kept + (dropped != 0 && is_away_from_zero(rounding, value.negative) ? 1 : 0);
  }
  if (count > 64) return 0;
  const U64 half = U64{1} << (count - 1);
  return kept + (dropped > half || (dropped == half && kept % 2 == 1) ? 1 : 0);
}

U64 encode(const Scaled& value, FloatFormat format, Rounding rounding) {
  const U64 sign = value.negative ? format.sign_bit() : 0;
  if (value.magnitude == 0) return sign;
  const int leading = value.exponent + 63 - std::countl_zero(value.magnitude);
  const int exponent = std::max(leading, 1 - format.bias());
  const U64 significand =
      drop_bits(value, exponent - format.fraction_bits - value.exponent, rounding);
  // The hidden bit, and any carry from rounding, add themselves to the exponent field.
  const U64 bits =
      (static_cast<U64>(exponent + format.bias() - 1) << format.fraction_bits) + significand;
  if (bits < format.infinity()) return sign | bits;
  const bool overflows =
      rounding == Rounding::nearest_even || is_away_from_zero(rounding, value.negative);
  return sign | (overflows ? format.infinity() : format.infinity() - 1);
}

}  // namespace

FloatFormat format_of(Type type) {
  if (type.kind == TypeKind::bfloat) return {8, 7};
  if (type.is_half()) return {5, 10};
  return type.size_bytes == 4 ? FloatFormat{8, 23} : double_format;
}

double decode_float(U64 bits, FloatFormat format) {
  if (format.fraction_bits == double_format.fraction_bits) return std::bit_cast<double>(bits);
  const U64 magnitude = bits & (format.sign_bit() - 1);
  if (magnitude > format.infinity()) return std::numeric_limits<double>::quiet_NaN();
  const Scaled value = split_finite(bits, format);
  const auto scale = std::bit_cast<double>(static_cast<U64>(value.exponent + double_format.bias())
                                           << double_format.fraction_bits);
  const double size = magnitude == format.infinity() ? std::numeric_limits<double>::infinity()
                                                     : static_cast<double>(value.magnitude) * scale;
  return value.negative ? -size : size;
}

U64 encode_float(double value, FloatFormat format, Rounding rounding) {
  if (std::isnan(value)) return format.nan();
  if (std::isinf(value)) return format.infinity() | (value < 0 ? format.sign_bit() : 0);
  return encode(split_finite(std::bit_cast<U64>(value), double_format), format, rounding);
}

U64 encode_integer(bool negative, U64 magnitude, FloatFormat format, Rounding rounding) {
  return encode({negative, magnitude, 0}, format, rounding);
}

}  // namespace warpmark::emulator
