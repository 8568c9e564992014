#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "emulator/memory/variables.h"
#include "emulator/program/program.h"
#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

struct Register {
  RowIndex row = 0;
  Type type;
  bool is_writable = true;
};

// Gives the names in a program their rows and addresses, as they are first used. A name that
// cannot be resolved throws Stop.
class Symbols {
 public:
  Symbols(const ModuleSyntax& module, const Variables& variables, const FunctionSyntax& kernel,
          Program& program);

  // Moves on to a function that is called but not decoded yet. Null when there is none.
  const FunctionSyntax* enter_next_function();

  Program& program() { return program_; }
  bool in_kernel() const { return current_ == 0; }
  std::size_t current_function() const { return current_; }

  // Two rows, of which a narrow value uses the first.
  RowIndex literal(U64 bits);
  std::optional<Register> find_register(std::string_view name, std::size_t scope);
  // In the variable's own space. The parameters of calls and functions are in local memory.
  Address variable_address(std::string_view name, std::size_t scope);
  Slot call_parameter(std::string_view name, std::size_t scope);
  U32 label(std::string_view name, std::size_t scope) const;
  std::vector<U32> branch_table(std::string_view name, std::size_t scope) const;
  // An index into Program::functions.
  std::size_t callee(std::string_view name);
  // Those whose addresses are taken, by address.
  std::map<U64, std::size_t> indirect_callees();

 private:
  const FunctionSyntax& syntax() const { return *functions_[current_]; }
  Function& function() { return program_.functions[current_]; }
  template <class Entry>
  const Entry* find_in_scopes(std::map<std::string_view, Entry> Scope::* table,
                              std::string_view name, std::size_t scope) const;
  const Declaration& declaration_of(std::string_view name, std::size_t scope) const;
  const Declaration* register_declaration(std::string_view name, std::size_t scope) const;
  std::optional<Register> special_register(std::string_view name);
  bool is_kernel_parameter(const Declaration& declaration) const;
  bool is_module_variable(const Declaration& declaration) const;
  RowIndex allocate_rows(RowIndex count);
  void lay_out_kernel_parameters(const FunctionSyntax& kernel);
  Slot frame_slot(const Declaration& declaration);
  Address shared_address(const Declaration& declaration);
  void place_dynamic_shared_memory();
  // Returns its address.
  U64 add_shared_variable(SharedVariable variable);

  const ModuleSyntax& module_;
  const Variables& variables_;
  Program& program_;
  std::vector<const FunctionSyntax*> functions_;
  std::size_t current_ = 0;
  std::map<std::pair<const Declaration*, std::string_view>, RowIndex> register_rows_;
  std::map<U64, RowIndex> literal_rows_;
  std::map<const Declaration*, U64> offsets_;
  // Where dynamic shared memory starts is known only at the end, so its address is kept in rows.
  RowIndex dynamic_shared_rows_ = 0;
  U64 dynamic_shared_alignment_bytes_ = 16;
};

}  // namespace warpmark::emulator
