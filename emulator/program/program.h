#pragma once

// A kernel and the functions it calls, decoded and ready to run.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "emulator/emulator.h"
#include "emulator/program/aligned_buffer.h"
#include "emulator/program/float_formats.h"
#include "emulator/program/fragment.h"
#include "emulator/program/lanes.h"

namespace warpmark::emulator {

class Warp;
struct Instruction;

// Executes an instruction for the lanes of a mask, which is never empty.
using Handler = void (*)(Warp&, const Instruction&, LaneMask);

// Lanes may meet for one warp operation from different places in the code, each with its operands.
using LaneInstructions = std::array<const Instruction*, warp_size>;
using Collective = void (*)(Warp&, const LaneInstructions&, LaneMask);

enum class Flow : U8 {
  next,
  // Goes on like `next`, but reads what another thread may be about to write.
  poll,
  branch,
  indexed_branch,
  call,
  function_return,
  exit,
  collective,
  barrier,
};

enum class Unit : U8 { ordinary, fp64, special_function };

enum class BarrierKind : U8 { sync, arrive, count, all, any };

// Rows that every program has.
inline constexpr RowIndex zero_rows = 0;
inline constexpr RowIndex discard_rows = 2;
inline constexpr RowIndex carry_row = 4;
// For the addresses that one instruction works out by itself.
inline constexpr RowIndex scratch_rows = 5;
inline constexpr RowIndex fixed_row_count = 7;

struct Address {
  RowIndex base = zero_rows;
  bool is_wide = true;
  Space space = Space::generic;
  U64 offset_bytes = 0;
};

struct Instruction {
  Handler execute = nullptr;
  // The lanes that execute are those of `guard` XOR `guard_inversion`.
  RowIndex guard = zero_rows;
  LaneMask guard_inversion = all_lanes;
  // Where lanes have diverged, those at the lowest rank run first.
  U32 rank = 0;
  Flow flow = Flow::next;
  Unit unit = Unit::ordinary;
  std::array<RowIndex, 4> destinations{discard_rows, discard_rows, discard_rows, discard_rows};
  std::array<RowIndex, 4> sources{};
  // All ones if the predicate source is written `!p`.
  LaneMask predicate_inversion = 0;
  // A branch's destination, or an index into one of Program's tables.
  U32 target = 0;

  Type type;
  Type source_type;
  Rounding rounding = Rounding::nearest_even;
  bool flushes_subnormals = false;
  bool saturates = false;
  bool has_wide_destination = false;
  U8 element_count = 1;
  // Of a load's elements, those at the end that nothing uses.
  U8 unused_elements = 0;
  // Picks among the forms of an opcode; each handler gives it its own meaning.
  U32 variant = 0;
  Address address;
  Address source_address;
  // What `execute` wraps, for arithmetic under a rounding mode or a conversion to half precision.
  Handler arithmetic = nullptr;
  Collective collective = nullptr;
  // Makes a barrier conditional: the warp waits until this holds, and then executes it.
  bool (*is_ready)(Warp&, const Instruction&) = nullptr;
  RowIndex members = zero_rows;
  // In the answer's source; 0 if unknown.
  U32 source_line = 0;
  // For a matrix that is stored by columns.
  bool is_transposed = false;
  InstructionClass instruction_class = InstructionClass::control;
  // A volatile, relaxed, acquiring or releasing access: one that threads may communicate through.
  bool is_strong = false;
  // Of those, one that is a fence as well; and a fence that reaches no further than the block.
  bool is_release = false;
  bool has_block_scope = false;
  // An atomic that adds, increments or decrements.
  bool is_sum = false;
  U16 flops_per_lane = 0;
  // For a load of one shared word: bit n is set if another loads the word n before it.
  U8 neighbouring_loads = 0;
  // Beyond one, for a division or a root.
  U8 extra_machine_instructions = 0;
  // Applies one lane's operand, for an atomic that may be put off if its result is not used.
  void (*update_later)(const Instruction&, std::byte* place, U64 operand) = nullptr;
};

// A place in a thread's stack frame, or in the kernel's parameters.
struct Slot {
  U64 offset_bytes = 0;
  U64 size_bytes = 0;
};

struct Function {
  U32 entry = 0;
  U64 frame_bytes = 0;
  U64 frame_alignment_bytes = 16;
  // Two rows with the local address of each lane's frame.
  RowIndex frame_pointer = zero_rows;
  std::vector<Slot> parameters;
  std::vector<Slot> results;
  // What a recursive call has to save.
  std::vector<RowIndex> rows;
  std::vector<RowIndex> predicate_rows;
};

struct CallSite {
  std::size_t caller = 0;
  std::size_t callee = 0;
  std::vector<Slot> arguments;
  std::vector<Slot> results;
  // For a call through a pointer, the functions that it may reach, by address.
  std::optional<std::map<U64, std::size_t>> callees;
};

struct SharedVariable {
  std::string name;
  // Within the shared window, and within the block's packed memory.
  U64 address = 0;
  U64 offset_bytes = 0;
  U64 size_bytes = 0;
  bool is_dynamic = false;
};

// For an instruction that may use a register while a wgmma still has it.
struct RegisterGuard {
  // What the instruction does by itself.
  Handler execute = nullptr;
  Collective collective = nullptr;
  std::vector<RowIndex> reads;
  std::vector<RowIndex> writes;
  // ptxas removes it, so it only gives a value another name.
  bool is_move = false;
};

struct ThreadPlace;
using SpecialRegister = U32 (*)(const ThreadPlace&);

struct Program {
  HostVectors host_vectors = HostVectors::baseline;
  std::vector<Instruction> instructions;
  // The kernel comes first.
  std::vector<Function> functions;
  std::vector<CallSite> call_sites;
  std::vector<std::vector<U32>> branch_tables;
  std::vector<std::string> unsupported_constructs;

  RowIndex row_count = fixed_row_count;
  // Literals live in rows too, so a handler has one kind of operand.
  std::vector<std::pair<U64, RowIndex>> literals;
  std::map<RowIndex, SpecialRegister> special_registers;
  // Those that differ from block to block.
  std::map<RowIndex, SpecialRegister> cluster_registers;
  // Holds %ctaid.x, followed by y and z.
  RowIndex block_index_rows = 0;

  std::vector<Slot> parameter_slots;
  AlignedBuffer parameters;
  U64 static_shared_bytes = 0;
  U64 dynamic_shared_offset_bytes = 0;
  bool uses_dynamic_shared = false;
  std::vector<Fragment> fragments;
  // For instructions with more operands than an Instruction holds.
  std::vector<std::vector<RowIndex>> operand_lists;
  std::vector<SharedVariable> shared_variables;
  // In the kernel's frame. Variable i has addresses (i + 1) gaps above its place there.
  std::vector<Slot> local_variables;
  bool reads_grid_workspace = false;
  bool waits_for_earlier_grid = false;
  // Whether it can make an address in another block's shared memory.
  bool maps_addresses = false;
  // Whether it has wgmma or bulk copies.
  bool uses_async_proxy = false;
  // Indexed like the instructions, or empty without wgmma.
  std::vector<RegisterGuard> register_guards;
};

}  // namespace warpmark::emulator
