// cvt. One exact routine covers every pair of types; the commonest pairs also have vector forms.

#include <algorithm>
#include <cmath>
#include <utility>

#include "emulator/execution/cluster.h"
#include "emulator/instructions/families.h"
#include "emulator/instructions/lanewise.h"

namespace warpmark::emulator {
namespace {

constexpr U32 rounds_to_integer = 1;
constexpr U32 rectifies = 2;
constexpr U32 stays_finite = 4;

template <class T>
WARPMARK_INLINE T round_to_integer(T value, Rounding rounding) {
  if (rounding == Rounding::nearest_even) return std::nearbyint(value);
  if (rounding == Rounding::toward_zero) return std::trunc(value);
  return rounding == Rounding::down ? std::floor(value) : std::ceil(value);
}

U64 clamp_to_type(__int128_t value, Type type) {
  const __int128_t highest = low_bits(type.size_bits() - (type.is_signed() ? 1 : 0));
  return static_cast<U64>(
      std::clamp<__int128_t>(value, type.is_signed() ? -highest - 1 : 0, highest));
}

U64 from_integer(Modes modes, U64 bits) {
  const U64 value = extend(bits, modes.source_type);
  const bool negative = modes.source_type.is_signed() && static_cast<S64>(value) < 0;
  if (modes.type.is_integer()) {
    if (!modes.saturates) return extend(value, modes.type);
    return clamp_to_type(negative ? __int128_t{static_cast<S64>(value)} : value, modes.type);
  }
  const FloatFormat format = format_of(modes.type);
  if (modes.saturates) return encode_float(negative || value == 0 ? 0 : 1, format);
  return encode_integer(negative, negative ? 0 - value : value, format, modes.rounding);
}

U64 float_to_integer(Modes modes, double value) {
  if (std::isnan(value)) {
    const bool gives_zero = modes.source_type != f64_type && modes.type.size_bytes != 8;
    return gives_zero ? 0 : extend(U64{1} << (modes.type.size_bits() - 1), modes.type);
  }
  return clamp_to_type(static_cast<__int128_t>(std::clamp(value, -0x1p65, 0x1p65)), modes.type);
}

U64 from_float(Modes modes, U64 bits) {
  const FloatFormat source_format = format_of(modes.source_type);
  if (modes.flushes_subnormals && modes.source_type == f32_type) {
    bits = flush_subnormal(bits, source_format);
  }
  double value = decode_float(bits, source_format);
  if ((modes.variant & rounds_to_integer) != 0) value = round_to_integer(value, modes.rounding);
  if (modes.type.is_integer()) return float_to_integer(modes, value);
  if (modes.saturates) value = saturate(value);
  if ((modes.variant & rectifies) != 0 && value <= 0) value = 0;
  const FloatFormat format = format_of(modes.type);
  const U64 result = encode_float(value, format, modes.rounding);
  if ((modes.variant & stays_finite) != 0 && (result & ~format.sign_bit()) == format.infinity()) {
    return result - 1;
  }
  return modes.flushes_subnormals && modes.type == f32_type ? flush_subnormal(result, format)
                                                            : result;
}

// See Launch::has_coarsened_half. A half and the half of what it leaves still add up closely
// enough.
void convert_to_half(Warp& warp, const Instruction& instruction, LaneMask mask) {
  std::atomic<bool>* const has_coarsened = warp.block.launch.has_coarsened_half;
  if (has_coarsened == nullptr) return instruction.arithmetic(warp, instruction, mask);
  const FloatFormat half = format_of(instruction.type);
  const auto narrowed = [&](RowIndex row, int lane) {
    const U32 bits = (*warp.rows(row))[lane];
    const U64 rounded = from_float(instruction, bits);
    const double value = from_bits<float>(bits);
    const double error = std::abs(decode_float(rounded, half) - value);
    // Otherwise it is exact, or has been clamped or has overflowed.
    if (!(error > 0 && error < std::abs(value) / 512)) return rounded;
    has_coarsened->store(true, std::memory_order_relaxed);
    return encode_float(value, half, Rounding::toward_zero) & ~U64{3};
  };
  for (const int lane : Lanes(mask)) {
    U64 result = narrowed(instruction.sources[0], lane);
    if (instruction.type.is_pair) result = result << 16 | narrowed(instruction.sources[1], lane);
    write_bits(warp.rows(instruction.destinations[0]), lane, result,
               instruction.has_wide_destination);
  }
}

void convert(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Type from = instruction.source_type;
  for (const int lane : Lanes(mask)) {
    const U64 bits = read_bits(warp.rows(instruction.sources[0]), lane, from.size_bytes == 8);
    U64 result = from.is_float() ? from_float(instruction, bits) : from_integer(instruction, bits);
    if (instruction.type.is_pair) {
      result = result << 16 | from_float(instruction, (*warp.rows(instruction.sources[1]))[lane]);
    }
    write_bits(warp.rows(instruction.destinations[0]), lane, result,
               instruction.has_wide_destination);
  }
}

WARPMARK_INLINE S32 truncate_to_s32(float value) {
  const bool fits = std::fabs(value) < 0x1p31F;
  const S32 limit = value > 0 ? 0x7FFFFFFF : -0x7FFFFFFF - 1;
  const auto whole = static_cast<S32>(fits ? value : 0.0F);
  return fits || std::isnan(value) ? whole : limit;
}

Handler vector_form_from_integer(Decoder& decoder) {
  Modes modes = decoder.instruction;
  const Type from = modes.source_type;
  const Type to = modes.type;
  if (modes.saturates || from.size_bytes < 4) return nullptr;
  if (to.is_integer() && to.size_bytes == 4)
    return vectorised_handler(decoder, [](U32 a) { return a; });
  if (from.size_bytes != 4) return nullptr;
  if (to.is_integer() && to.size_bytes == 8) {
    return from.is_signed() ? vectorised_handler(decoder, [](S32 a) { return S64{a}; })
                            : vectorised_handler(decoder, [](U32 a) { return U64{a}; });
  }
  if (to != f32_type || !from.is_signed() || modes.rounding != Rounding::nearest_even)
    return nullptr;
  return vectorised_handler(decoder, [](S32 a) { return static_cast<float>(a); });
}

template <U32 (*Round)(float)>
Handler vector_form_to_half(Decoder& decoder) {
  if (!decoder.instruction.type.is_pair) {
    return vectorised_handler(decoder, [](float a) { return Round(a); });
  }
  return vectorised_handler(decoder, [](float a, float b) { return Round(a) << 16 | Round(b); });
}

Handler vector_form_from_float(Decoder& decoder) {
  Modes modes = decoder.instruction;
  const Type from = modes.source_type;
  const Type to = modes.type;
  if (modes.flushes_subnormals || modes.variant > rounds_to_integer) return nullptr;
  const bool is_integral = modes.variant == rounds_to_integer;
  if (from == f32_type && to == f32_type && modes.saturates != is_integral) {
    if (modes.saturates) return vectorised_handler(decoder, [](float a) { return saturate(a); });
    return vectorised_handler(decoder,
                              [](Modes m, float a) { return round_to_integer(a, m.rounding); });
  }
  if (from == f32_type && to == Type{TypeKind::signed_integer, 4}) {
    return vectorised_handler(
        decoder, [](Modes m, float a) { return truncate_to_s32(round_to_integer(a, m.rounding)); });
  }
  if (modes.saturates || is_integral || modes.rounding != Rounding::nearest_even) return nullptr;
  if (from == f32_type && to.is_half()) {
    return to.kind == TypeKind::bfloat ? vector_form_to_half<round_to_bf16>(decoder)
                                       : vector_form_to_half<round_to_f16>(decoder);
  }
  if (from.is_half() && to == f32_type) {
    return from.kind == TypeKind::bfloat
               ? vectorised_handler(decoder, [](U32 a) { return a << 16; })
               : vectorised_handler(decoder, [](U32 a) { return widen_f16(a); });
  }
  if (from == f32_type && to == f64_type) {
    return vectorised_handler(decoder, [](float a) { return double{a}; });
  }
  if (from != f64_type || to != f32_type) return nullptr;
  return vectorised_handler(decoder, [](double a) { return static_cast<float>(a); });
}

void decode_cvt(Decoder& decoder) {
  if (decode_narrow_conversion(decoder)) return;
  Instruction& instruction = decoder.instruction;
  const Type to = instruction.type = decoder.take_type();
  const Type from = instruction.source_type = decoder.take_type();
  require(!to.is_predicate() && !from.is_predicate() && !from.is_pair);
  if (const auto mode = decoder.take_any({"rni", "rmi", "rpi", "rzi"})) {
    instruction.rounding = static_cast<Rounding>(*mode);
    instruction.variant |= rounds_to_integer;
  } else {
    require(!from.is_float() || to.is_float());
    decoder.take_rounding();
  }
  decoder.take_ftz_and_sat();
  // ptxas drops it here.
  if (to.is_half() && to.kind == TypeKind::ieee) instruction.flushes_subnormals = false;
  if (to.is_half() && from == f32_type) {
    if (decoder.take("relu")) instruction.variant |= rectifies;
    if (decoder.take("satfinite")) instruction.variant |= stays_finite;
  }
  const bool is_wide = to.size_bytes == 8 || decoder.is_wide_register(decoder.peek_operand());
  instruction.has_wide_destination = is_wide;
  decoder.bind(is_wide ? b64_type : b32_type, {from});
  if (to.is_pair) {
    require(from == f32_type);
    instruction.sources[1] = decoder.source(decoder.next_operand(), from);
  }
  if (to == f64_type || from == f64_type) instruction.unit = Unit::fp64;
  if (is_wide == (to.size_bytes == 8)) {
    instruction.execute =
        from.is_float() ? vector_form_from_float(decoder) : vector_form_from_integer(decoder);
  }
  if (instruction.execute == nullptr) instruction.execute = convert;
  // Code that asks for another rounding may rely on its very bits.
  if (from == f32_type && to.is_half() && to.kind == TypeKind::ieee &&
      instruction.rounding == Rounding::nearest_even)
    instruction.arithmetic = std::exchange(instruction.execute, convert_to_half);
}

}  // namespace

void add_conversion_opcodes(OpcodeTable& table) { table["cvt"] = decode_cvt; }

}  // namespace warpmark::emulator
