// f16 and bf16 arithmetic, single and in pairs. It is done in double and rounded once.

#include <cmath>

#include "emulator/instructions/families.h"
#include "emulator/instructions/lanewise.h"

namespace warpmark::emulator {
namespace {

using Operation = double (*)(double, double, double);

struct HalfOpcode {
  std::string_view name;
  int source_count;
  Operation operation;
};

// Rounded to a float whose last bit is odd if it is inexact, so that rounding it again cannot see
// a false tie. The operands are short enough for their product to be exact.
WARPMARK_INLINE float fused_multiply_add(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double c_part = sum - product;
  const auto rounded = static_cast<float>(sum);
  const double error = (sum - rounded) + ((product - (sum - c_part)) + (c - c_part));
  const double outwards = sum < 0 ? -error : error;
  const U32 truncated = std::bit_cast<U32>(rounded) - (outwards < 0 ? 1 : 0);
  return std::bit_cast<float>(truncated | (std::fabs(error) > 0 ? 1 : 0));
}

constexpr std::array<HalfOpcode, 10> half_opcodes = {{
    {"add", 2, [](double a, double b, double) { return a + b; }},
    {"sub", 2, [](double a, double b, double) { return a - b; }},
    {"mul", 2, [](double a, double b, double) { return a * b; }},
    {"fma", 3, [](double a, double b, double c) -> double { return fused_multiply_add(a, b, c); }},
    {"min", 2, [](double a, double b, double) { return minimum(a, b); }},
    {"max", 2, [](double a, double b, double) { return maximum(a, b); }},
    {"neg", 1, [](double a, double, double) { return -a; }},
    {"abs", 1, [](double a, double, double) { return std::fabs(a); }},
    {"ex2", 1, [](double a, double, double) { return std::exp2(a); }},
    {"tanh", 1, [](double a, double, double) { return std::tanh(a); }},
}};

constexpr U32 rectifies = 1;
constexpr U32 propagates_nan = 2;
constexpr U32 multiplies_signs = 4;

U32 compute(Modes modes, U32 a_bits, U32 b_bits, U32 c_bits) {
  const FloatFormat format = format_of(modes.type);
  const auto flushed = [&](U64 bits) {
    return modes.flushes_subnormals ? flush_subnormal(bits, format) : bits;
  };
  const double a = decode_float(flushed(a_bits), format);
  const double b = decode_float(flushed(b_bits), format);
  const Operation operation = half_opcodes[modes.target].operation;
  double result = operation(a, b, decode_float(flushed(c_bits), format));
  if ((modes.variant & multiplies_signs) != 0) {
    result = operation(std::fabs(a), std::fabs(b), 0);
    if (((a_bits ^ b_bits) & format.sign_bit()) != 0) result = -result;
  }
  if ((modes.variant & propagates_nan) != 0 && std::isunordered(a, b)) result = a + b;
  if ((modes.variant & rectifies) != 0 && result <= 0) result = 0;
  if (modes.saturates) result = saturate(result);
  // A result is flushed if it is subnormal once rounded to the format's full precision, even where
  // the subnormals' coarser steps would take it up to the least normal value.
  const U64 rounded = encode_float(result, format);
  const U64 least_normal = U64{1} << format.fraction_bits;
  const bool is_tiny = (encode_float(2 * result, format) & ~format.sign_bit()) < 2 * least_normal;
  return static_cast<U32>(modes.flushes_subnormals && is_tiny ? rounded & format.sign_bit()
                                                              : rounded);
}

template <bool IsBfloat>
WARPMARK_INLINE U32 multiply_add(U32 a, U32 b, U32 c) {
  if constexpr (IsBfloat) {
    return round_to_bf16(fused_multiply_add(widen_bf16(a), widen_bf16(b), widen_bf16(c)));
  } else {
    return round_to_f16(fused_multiply_add(widen_f16(a), widen_f16(b), widen_f16(c)));
  }
}

template <bool IsBfloat>
Handler vector_multiply_add(Decoder& decoder) {
  if (!decoder.instruction.type.is_pair) {
    return vectorised_handler(decoder,
                              [](U32 a, U32 b, U32 c) { return multiply_add<IsBfloat>(a, b, c); });
  }
  return vectorised_handler(decoder, [](U32 a, U32 b, U32 c) {
    return multiply_add<IsBfloat>(a >> 16, b >> 16, c >> 16) << 16 |
           multiply_add<IsBfloat>(a, b, c);
  });
}

// Sums and products are special cases of fma, so one vector loop serves them all.
void use_vector_form(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  if (instruction.variant != 0 || instruction.flushes_subnormals || instruction.saturates) return;
  const auto pair_of = [&](double value) {
    return decoder.symbols.literal(encode_float(value, format_of(instruction.type)) * 0x10001);
  };
  const std::string_view opcode = decoder.opcode();
  auto& sources = instruction.sources;
  if (opcode == "add" || opcode == "sub") {
    sources = {sources[1], pair_of(opcode == "add" ? 1 : -1), sources[0]};
  } else if (opcode == "mul") {
    sources[2] = pair_of(-0.0);
  } else if (opcode != "fma") {
    return;
  }
  instruction.execute = instruction.type.kind == TypeKind::bfloat
                            ? vector_multiply_add<true>(decoder)
                            : vector_multiply_add<false>(decoder);
}

}  // namespace

void decode_half_arithmetic(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  while (half_opcodes[instruction.target].name != decoder.opcode()) {
    require(++instruction.target < half_opcodes.size());
  }
  decoder.ignore({"rn"});
  decoder.take_ftz_and_sat();
  if (decoder.take("approx")) instruction.unit = Unit::special_function;
  if (decoder.take("relu")) instruction.variant |= rectifies;
  if (decoder.take("NaN")) instruction.variant |= propagates_nan;
  if (decoder.take("xorsign") && decoder.take("abs")) instruction.variant |= multiplies_signs;
  decoder.bind(instruction.type, {});
  for (int i = 0; i < half_opcodes[instruction.target].source_count; ++i) {
    instruction.sources[i] = decoder.source(decoder.next_operand(), instruction.type);
  }
  const auto operation = [](Modes modes, U32 a, U32 b, U32 c) {
    const U32 high = modes.type.is_pair ? compute(modes, a >> 16, b >> 16, c >> 16) : 0;
    return high << 16 | compute(modes, a & 0xFFFF, b & 0xFFFF, c & 0xFFFF);
  };
  instruction.execute = LoopsFor<decltype(operation)>::active;
  use_vector_form(decoder);
}

}  // namespace warpmark::emulator
