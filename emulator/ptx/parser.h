#pragma once

#include <string_view>

#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

// The source file that fault messages refer to.
inline constexpr std::string_view answer_file_name = "answer.cu";

// Throws Stop if the text is not PTX.
ModuleSyntax parse_module(std::string_view ptx);

// The innermost line of the answer that a statement was inlined into, or 0 if there is none.
U32 answer_line(const ModuleSyntax& module, const Statement& statement);

}  // namespace warpmark::emulator
