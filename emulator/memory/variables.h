#pragma once

#include <map>
#include <string_view>

#include "emulator/emulator.h"
#include "emulator/program/aligned_buffer.h"
#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

struct Variable {
  AlignedBuffer storage;
  bool is_constant = false;
  // False if its initialiser is not implemented; an instruction that names it is then unsupported.
  bool is_usable = true;
  // As kernels know it.
  U64 address = 0;
};

using Variables = std::map<std::string_view, Variable>;

// Allocates and initialises the module's .global and .const variables. See Module::load for
// `first_address`.
Variables create_variables(const ModuleSyntax& module, U64 first_address);

}  // namespace warpmark::emulator
