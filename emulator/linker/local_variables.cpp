#include "emulator/linker/local_variables.h"

#include "emulator/execution/call_stack.h"
#include "emulator/memory/address_map.h"

namespace warpmark::emulator {
namespace {

std::optional<U64> offset_taken(const Statement& statement) {
  if (statement.opcode != "add" || statement.modifiers != std::vector<std::string_view>{"u64"} ||
      !statement.operands || statement.operands->size() != 3) {
    return std::nullopt;
  }
  const Operand& base = (*statement.operands)[1];
  const Operand& offset = (*statement.operands)[2];
  if ((base.name != "%SP" && base.name != "%SPL") || offset.kind != Operand::Kind::integer) {
    return std::nullopt;
  }
  return offset.bits;
}

const Declaration* find_depot(const FunctionSyntax& function) {
  if (function.scopes.empty()) return nullptr;
  for (const auto& [name, declaration] : function.scopes.front().declarations) {
    if (name.starts_with("__local_depot") && declaration.space == Space::local &&
        declaration.type) {
      return &declaration;
    }
  }
  return nullptr;
}

}  // namespace

LocalVariables::LocalVariables(const FunctionSyntax& function, Symbols& symbols) {
  const Declaration* depot = symbols.in_kernel() ? find_depot(function) : nullptr;
  if (depot == nullptr || depot->size_bytes > max_stack_bytes) return;
  for (const Statement& statement : function.statements) {
    const std::optional<U64> offset = offset_taken(statement);
    if (offset && *offset < depot->size_bytes) offsets_.insert(*offset);
  }
  if (offsets_.size() > max_variable_gaps) offsets_.clear();
  const U64 depot_offset = symbols.variable_address(depot->name, 0).offset_bytes;
  for (auto offset = offsets_.begin(); offset != offsets_.end(); ++offset) {
    const auto next = std::next(offset);
    const U64 end = next == offsets_.end() ? depot->size_bytes : *next;
    symbols.program().local_variables.push_back({depot_offset + *offset, end - *offset});
  }
}

std::optional<Statement> LocalVariables::with_gap(const Statement& statement) const {
  const std::optional<U64> offset = offset_taken(statement);
  if (!offset || !offsets_.contains(*offset)) return std::nullopt;
  const U64 index = std::distance(offsets_.begin(), offsets_.find(*offset));
  Statement spaced = statement;
  spaced.operands->back().bits += (index + 1) * variable_gap_bytes;
  return spaced;
}

}  // namespace warpmark::emulator
