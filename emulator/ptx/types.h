#pragma once

// PTX's fundamental types and state spaces.

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpmark::emulator {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using S8 = std::int8_t;
using S32 = std::int32_t;
using S64 = std::int64_t;

enum class TypeKind : U8 { bits, unsigned_integer, signed_integer, ieee, bfloat, predicate };

struct Type {
  TypeKind kind = TypeKind::bits;
  U8 size_bytes = 0;
  // f16x2 and bf16x2.
  bool is_pair = false;

  bool operator==(const Type&) const = default;

  bool is_signed() const { return kind == TypeKind::signed_integer; }
  bool is_integer() const { return kind <= TypeKind::signed_integer; }
  bool is_float() const { return kind == TypeKind::ieee || kind == TypeKind::bfloat; }
  bool is_half() const { return is_float() && (size_bytes == 2 || is_pair); }
  bool is_predicate() const { return kind == TypeKind::predicate; }
  int size_bits() const { return size_bytes * 8; }
};

inline constexpr Type b32_type{TypeKind::bits, 4};
inline constexpr Type b64_type{TypeKind::bits, 8};
inline constexpr Type f32_type{TypeKind::ieee, 4};
inline constexpr Type f64_type{TypeKind::ieee, 8};

enum class Space : U8 { generic, global, shared, local, constant, parameter, registers };

// Both take the name without its dot.
std::optional<Type> parse_type(std::string_view name);
std::optional<Space> parse_space(std::string_view name);

constexpr U64 low_bits(int count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }

// Widens the low bits of `value` as the type's signedness asks.
inline U64 extend(U64 value, Type type) {
  const int unused_bits = 64 - type.size_bits();
  if (type.is_signed()) return static_cast<S64>(value << unused_bits) >> unused_bits;
  return value & low_bits(type.size_bits());
}

constexpr U64 align_up(U64 value, U64 alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace warpmark::emulator
