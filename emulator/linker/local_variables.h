#pragma once

#include <optional>
#include <set>

#include "emulator/memory/symbols.h"

namespace warpmark::emulator {

// The compiler merges a kernel's local arrays into one "depot", and takes the address of each with
// `add.u64 %rd, %SP, OFFSET` (or %SPL). Adding a gap to each offset keeps the arrays apart.
class LocalVariables {
 public:
  // Lists the variables in the program, if the function is its kernel.
  LocalVariables(const FunctionSyntax& function, Symbols& symbols);

  // Nothing, unless the statement takes a variable's address.
  std::optional<Statement> with_gap(const Statement& statement) const;

 private:
  std::set<U64> offsets_;
};

}  // namespace warpmark::emulator
