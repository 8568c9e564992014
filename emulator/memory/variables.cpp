#include "emulator/memory/variables.h"

#include <fmt/format.h>

#include <cstring>

#include "emulator/memory/function_pointers.h"
#include "emulator/ptx/operand_parser.h"
#include "emulator/ptx/stop.h"

namespace warpmark::emulator {
namespace {

constexpr U64 max_total_bytes = U64{1} << 30;
// So that an index cannot run from one into the next.
constexpr U64 gap_bytes = 1 << 18;

U64 initialised_bytes(const Declaration& declaration) {
  return declaration.initialiser ? declaration.initialiser->size() * declaration.type->size_bytes
                                 : 0;
}

U64 initial_bits(const Operand& value, Type type, const ModuleSyntax& module,
                 const Variables& variables) {
  if (value.kind != Operand::Kind::name) return literal_bits(value, type);
  if (type.size_bytes != 8) stop_unsupported("an initialiser");
  if (const auto function = function_address(module, value.name)) return *function;
  // The entry of an abstract function in a table of virtual ones is never called.
  if (value.name == "__cxa_pure_virtual") return 0;
  const auto target = variables.find(value.name);
  if (target == variables.end()) stop_unsupported("an initialiser");
  return target->second.address + value.bits;
}

bool initialise(Variable& variable, const Declaration& declaration, const ModuleSyntax& module,
                const Variables& variables) {
  if (!declaration.initialiser) return false;
  std::byte* next = variable.storage.bytes().data();
  try {
    for (const Operand& value : *declaration.initialiser) {
      const U64 bits = initial_bits(value, *declaration.type, module, variables);
      std::memcpy(next, &bits, declaration.type->size_bytes);
      next += declaration.type->size_bytes;
    }
  } catch (const Stop&) {
    return false;
  }
  return true;
}

// A pointer to a variable that could not be initialised would expose its wrong content.
void spread_unusability(const ModuleSyntax& module, Variables& variables) {
  for (bool changed = true; changed;) {
    changed = false;
    for (auto& [name, variable] : variables) {
      if (!variable.is_usable) continue;
      for (const Operand& value : *module.variables.at(name).initialiser) {
        const auto target = variables.find(value.name);
        if (target == variables.end() || target->second.is_usable) continue;
        variable.is_usable = false;
        changed = true;
      }
    }
  }
}

}  // namespace

Variables create_variables(const ModuleSyntax& module, U64 first_address) {
  Variables variables;
  U64 total_bytes = 0;
  U64 next_offset = gap_bytes;
  for (const auto& [name, declaration] : module.variables) {
    const bool is_constant = declaration.space == Space::constant;
    if (declaration.space != Space::global && !is_constant) continue;
    if (!declaration.type || declaration.is_extern) continue;
    const U64 size_bytes = std::max(declaration.size_bytes, initialised_bytes(declaration));
    total_bytes += size_bytes + 2 * declaration.alignment_bytes;
    if (total_bytes > max_total_bytes) {
      stop_unsupported(
          fmt::format("the virtual device has {} MiB for __device__ variables, and "
                      "'{}' does not fit",
                      max_total_bytes >> 20, name));
    }
    Variable& variable =
        variables[name] = {AlignedBuffer(size_bytes, declaration.alignment_bytes), is_constant};
    variable.address =
        first_address == 0 ? variable.storage.address() : first_address + next_offset;
    next_offset = align_up(next_offset + size_bytes + gap_bytes, gap_bytes);
    if (next_offset > variables_span_bytes) stop_unsupported("the module has too many variables");
  }
  for (auto& [name, variable] : variables) {
    variable.is_usable = initialise(variable, module.variables.at(name), module, variables);
  }
  spread_unusability(module, variables);
  return variables;
}

}  // namespace warpmark::emulator
