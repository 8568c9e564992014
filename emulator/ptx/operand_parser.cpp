#include "emulator/ptx/operand_parser.h"

#include <bit>
#include <charconv>

#include "emulator/ptx/stop.h"

namespace warpmark::emulator {
namespace {

using Kind = Operand::Kind;

template <class T, class... Base>
T parse_digits(const Lexer& lexer, std::string_view digits, Base... base) {
  T value{};
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
  if (result.ec != std::errc{} || result.ptr != digits.data() + digits.size())
    lexer.fail("a number");
  return value;
}

Operand parse_magnitude(const Lexer& lexer) {
  std::string_view text = lexer.peek();
  if (!is_number(text)) lexer.fail("a number");
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : ' ';
  if (prefix == 'f' || prefix == 'd') {
    return {.kind = prefix == 'f' ? Kind::float32 : Kind::float64,
            .bits = parse_digits<U64>(lexer, text.substr(2), 16)};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return {.kind = Kind::float64, .bits = std::bit_cast<U64>(parse_digits<double>(lexer, text))};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = text[0] == '0' ? 8 : 10;
  if (prefix == 'x' || prefix == 'b') {
    base = prefix == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  return {.kind = Kind::integer, .bits = parse_digits<U64>(lexer, text, base)};
}

Operand parse_literal(Lexer& lexer) {
  const bool negative = lexer.accept("-");
  Operand literal = parse_magnitude(lexer);
  lexer.next();
  if (!negative) return literal;
  if (literal.kind == Kind::integer) {
    literal.bits = 0 - literal.bits;
  } else {
    literal.bits ^= U64{1} << (literal.kind == Kind::float32 ? 31 : 63);
  }
  return literal;
}

U64 parse_offset(Lexer& lexer) {
  U64 offset = 0;
  while (lexer.accept("+") || lexer.peek() == "-") {
    const Operand term = parse_literal(lexer);
    if (term.kind != Kind::integer) lexer.fail("an integer offset");
    offset += term.bits;
  }
  return offset;
}

Operand parse_scalar(Lexer& lexer) {
  if (lexer.accept("WARP_SZ")) return {.kind = Kind::integer, .bits = 32};
  const bool negated = lexer.accept("!");
  if (!negated && !is_name(lexer.peek())) return parse_literal(lexer);
  Operand operand{.negated = negated, .name = lexer.next()};
  // Global and constant addresses are generic ones already.
  if (operand.name == "generic" && lexer.accept("(")) {
    operand.name = lexer.next();
    lexer.expect(")");
  }
  operand.bits = parse_offset(lexer);
  return operand;
}

Operand parse_list(Lexer& lexer, std::string_view closer) {
  Operand list{.kind = Kind::list};
  while (!lexer.accept(closer)) {
    if (!list.items.empty()) lexer.expect(",");
    list.items.push_back(parse_scalar(lexer));
  }
  return list;
}

Operand parse_operand(Lexer& lexer) {
  if (lexer.accept("{")) return parse_list(lexer, "}");
  if (lexer.accept("(")) return parse_list(lexer, ")");
  if (lexer.accept("[")) {
    Operand address = parse_scalar(lexer);
    address.kind = Kind::address;
    if (lexer.accept(",")) {
      lexer.expect("{");
      address.items = parse_list(lexer, "}").items;
    }
    lexer.expect("]");
    return address;
  }
  Operand first = parse_scalar(lexer);
  if (!lexer.accept("|")) return first;
  return {.kind = Kind::pair, .items = {first, parse_scalar(lexer)}};
}

}  // namespace

U64 parse_unsigned(Lexer& lexer) {
  const Operand number = parse_magnitude(lexer);
  if (number.kind != Kind::integer) lexer.fail("an integer");
  lexer.next();
  return number.bits;
}

void skip_statement(Lexer& lexer) {
  while (!lexer.accept(";")) lexer.next();
}

std::optional<std::vector<Operand>> parse_operands(Lexer& lexer) {
  const Lexer start = lexer;
  try {
    std::vector<Operand> operands;
    while (!lexer.accept(";")) {
      if (!operands.empty()) lexer.expect(",");
      operands.push_back(parse_operand(lexer));
    }
    return operands;
  } catch (const Stop&) {
    lexer = start;
    skip_statement(lexer);
    return std::nullopt;
  }
}

std::optional<std::vector<Operand>> parse_initialiser(Lexer& lexer) {
  auto values = parse_operands(lexer);
  if (!values || values->size() != 1) return std::nullopt;
  if (values->front().kind == Kind::list) return std::move(values->front().items);
  return values;
}

U64 literal_bits(const Operand& literal, Type type) {
  if (literal.kind == Kind::integer && (!type.is_float() || literal.bits == 0)) return literal.bits;
  if (literal.kind == Kind::float32 && !type.is_half()) {
    if (type.size_bytes == 4) return literal.bits;
    const auto value = std::bit_cast<float>(static_cast<U32>(literal.bits));
    if (type.size_bytes == 8) return std::bit_cast<U64>(static_cast<double>(value));
  }
  if (literal.kind == Kind::float64 && !type.is_half()) {
    if (type.size_bytes == 8) return literal.bits;
    const auto value = std::bit_cast<double>(literal.bits);
    if (type.size_bytes == 4) return std::bit_cast<U32>(static_cast<float>(value));
  }
  stop_unsupported("an operand does not fit its type");
}

}  // namespace warpmark::emulator
