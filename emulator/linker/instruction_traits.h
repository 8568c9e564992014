#pragma once

#include <map>
#include <string_view>

#include "emulator/program/program.h"
#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

// What counters and the sanitizer need to know about instructions, read from a function's text.
class InstructionTraits {
 public:
  explicit InstructionTraits(const FunctionSyntax& function);

  void fill_in(Instruction& instruction, const Statement& statement) const;

 private:
  void count_mentions(const Operand& operand);
  bool is_used_elsewhere(const Operand& result) const;

  // Of names.
  std::map<std::string_view, int> mentions_;
};

}  // namespace warpmark::emulator
