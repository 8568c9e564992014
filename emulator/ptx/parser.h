#pragma once

#include <string_view>

#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

// Throws Stop if the text is not PTX.
ModuleSyntax parse_module(std::string_view ptx);

// The innermost line of the answer that a statement was inlined into, or 0 if there is none.
U32 answer_line(const ModuleSyntax& module, const Statement& statement);

}  // namespace warpmark::emulator
