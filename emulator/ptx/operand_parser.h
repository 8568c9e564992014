#pragma once

#include <optional>
#include <vector>

#include "emulator/ptx/lexer.h"
#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

U64 parse_unsigned(Lexer& lexer);

// These two read up to and including the semicolon. They return nothing for syntax that is not
// implemented, so that one such statement does not spoil its module.
std::optional<std::vector<Operand>> parse_operands(Lexer& lexer);
std::optional<std::vector<Operand>> parse_initialiser(Lexer& lexer);

void skip_statement(Lexer& lexer);

// The bits of a literal where a value of `type` is wanted.
U64 literal_bits(const Operand& literal, Type type);

}  // namespace warpmark::emulator
