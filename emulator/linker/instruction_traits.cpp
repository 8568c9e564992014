#include "emulator/linker/instruction_traits.h"

#include <algorithm>
#include <charconv>

namespace warpmark::emulator {
namespace {

InstructionClass memory_class(const Instruction& instruction, const Statement& statement) {
  const bool is_frame_slot = statement.has({"param"});
  if (is_frame_slot) return InstructionClass::move;
  const Space space = instruction.address.space;
  if (space == Space::shared || statement.is_any_of({"ldmatrix", "stmatrix"})) {
    return statement.opcode == "cp" ? InstructionClass::global_memory
                                    : InstructionClass::shared_memory;
  }
  if (space == Space::local || space == Space::constant) return InstructionClass::other_memory;
  return InstructionClass::global_memory;
}

InstructionClass class_of(const Instruction& instruction, const Statement& statement) {
  using enum InstructionClass;
  const std::string_view opcode = statement.opcode;
  if (opcode == "mma" || (opcode == "wmma" && statement.has({"mma"})) ||
      statement.has({"mma_async"}))
    return tensor_core;
  if (statement.is_any_of(
          {"bar", "barrier", "mbarrier", "membar", "fence", "wgmma", "tensormap"}) ||
      (opcode == "cp" && statement.has({"commit_group", "wait_group", "wait_all"}))) {
    return barrier;
  }
  if (statement.is_any_of({"ld", "ldu", "st", "atom", "red", "cp", "prefetch", "prefetchu",
                           "ldmatrix", "stmatrix", "wmma"})) {
    return memory_class(instruction, statement);
  }
  if (instruction.flow == Flow::collective || opcode == "activemask") return warp;
  if (statement.is_any_of({"bra", "brx", "call", "ret", "exit", "trap", "brkpt", "nanosleep"})) {
    return control;
  }
  if (statement.is_any_of({"mov", "cvta", "selp"})) return move;
  if (instruction.unit == Unit::fp64) return fp64;
  if (instruction.unit == Unit::special_function) return special_function;
  if (opcode == "cvt") return conversion;
  if (statement.has({"f16", "f16x2", "bf16", "bf16x2"})) return fp16;
  return statement.has({"f32"}) ? fp32 : integer;
}

// M * N * K of a modifier such as m16n8k16, or 0.
U64 product_of_shape(std::string_view shape) {
  U64 product = 1;
  for (const char axis : {'m', 'n', 'k'}) {
    if (!shape.starts_with(axis)) return 0;
    U16 extent = 0;
    const char* end = std::from_chars(shape.data() + 1, shape.data() + shape.size(), extent).ptr;
    product *= extent;
    shape.remove_prefix(end - shape.data());
  }
  return product;
}

U16 flops_per_lane(InstructionClass kind, const Statement& statement) {
  using enum InstructionClass;
  if (kind == tensor_core) {
    U64 products = 0;
    for (const std::string_view modifier : statement.modifiers) {
      products = std::max(products, product_of_shape(modifier));
    }
    return static_cast<U16>(2 * products /
                            (statement.opcode == "wgmma" ? 4 * warp_size : warp_size));
  }
  const bool is_float = kind == fp16 || kind == fp32 || kind == fp64 || kind == special_function;
  if (!is_float ||
      statement.is_any_of({"cvt", "setp", "set", "slct", "testp", "abs", "neg", "copysign"})) {
    return 0;
  }
  return (statement.is_any_of({"fma", "mad"}) ? 2 : 1) *
         (statement.has({"f16x2", "bf16x2"}) ? 2 : 1);
}

// Round figures for the routines that ptxas puts in their place.
U8 extra_machine_instructions(const Statement& statement) {
  if (!statement.is_any_of({"div", "rem", "sqrt", "rcp"}) || statement.has({"approx"})) return 0;
  if (statement.has({"s64", "u64"})) return 60;
  return statement.has({"f32", "f64"}) ? 8 : 20;
}

}  // namespace

InstructionTraits::InstructionTraits(const FunctionSyntax& function) {
  for (const Statement& statement : function.statements) {
    if (!statement.operands) continue;
    for (const Operand& operand : *statement.operands) count_mentions(operand);
  }
}

void InstructionTraits::count_mentions(const Operand& operand) {
  if (!operand.name.empty()) ++mentions_[operand.name];
  for (const Operand& item : operand.items) count_mentions(item);
}

bool InstructionTraits::is_used_elsewhere(const Operand& result) const {
  if (!result.name.empty()) return result.name != "_" && mentions_.at(result.name) > 1;
  return std::ranges::any_of(result.items,
                             [&](const Operand& item) { return is_used_elsewhere(item); });
}

void InstructionTraits::fill_in(Instruction& instruction, const Statement& statement) const {
  instruction.instruction_class = class_of(instruction, statement);
  instruction.flops_per_lane = flops_per_lane(instruction.instruction_class, statement);
  instruction.extra_machine_instructions = extra_machine_instructions(statement);
  // atomicAdd is compiled to atom even where its result is dropped.
  if (statement.opcode == "atom" && instruction.flow == Flow::poll &&
      !is_used_elsewhere(statement.operands->front())) {
    instruction.flow = Flow::next;
  }
  if (statement.opcode == "ld" && instruction.element_count > 1 && statement.operands &&
      !statement.operands->empty()) {
    const std::vector<Operand>& elements = statement.operands->front().items;
    for (std::size_t i = elements.size(); i > 1 && !is_used_elsewhere(elements[i - 1]); --i) {
      ++instruction.unused_elements;
    }
  }
}

}  // namespace warpmark::emulator
