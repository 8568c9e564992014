#include "emulator/memory/function_pointers.h"

#include "emulator/memory/address_map.h"

namespace warpmark::emulator {
namespace {

// Pointers to member functions use the low bits as flags.
constexpr U64 function_spacing_bytes = 16;

}  // namespace

std::optional<U64> function_address(const ModuleSyntax& module, std::string_view name) {
  const auto found = module.functions.find(name);
  if (found == module.functions.end() || found->second.is_kernel) return std::nullopt;
  return function_window + function_spacing_bytes * std::distance(module.functions.begin(), found);
}

std::set<std::string_view> functions_pointed_to(const ModuleSyntax& module) {
  std::set<std::string_view> names;
  const auto add = [&](const std::optional<std::vector<Operand>>& operands) {
    if (!operands) return;
    for (const Operand& operand : *operands) {
      if (function_address(module, operand.name)) names.insert(operand.name);
    }
  };
  for (const auto& [name, variable] : module.variables) add(variable.initialiser);
  for (const auto& [name, function] : module.functions) {
    for (const Statement& statement : function.statements) {
      if (statement.opcode == "mov") add(statement.operands);
    }
  }
  return names;
}

}  // namespace warpmark::emulator
