#pragma once

// The state that instructions work on.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/execution/call_stack.h"
#include "emulator/memory/address_map.h"
#include "emulator/program/program.h"

namespace warpmark::emulator {

class HostThread;
struct SharedMemory;

// What the warps of a running block have in common.
struct BlockContext {
  const Program& program;
  const Launch& launch;
  HostThread& host_thread;
  SharedMemory& shared;
  Dim3 index;
  U64 number = 0;
  // Looks at global memory that did no new work, as when waiting for another block.
  U32 idle_polls = 0;
  // Of the block so far.
  U64 tensor_core_flops = 0;
  // Those that all its warps have passed.
  U32 barriers_passed = 0;
};

class Warp {
 public:
  // One object serves the same warp of every block in turn.
  Warp(BlockContext& context, U32 index_in_block);

  void start_block();
  void clear_registers();

  Row* rows(RowIndex index) { return &rows_[index]; }
  LaneMask predicate(RowIndex index) const { return rows_[index][0]; }
  // The lanes that have a thread.
  LaneMask present() const { return present_; }
  U32 index() const { return first_thread_ / warp_size; }

  // Stops the launch with "answer.cu:LINE: WHAT by block (..) thread (..), DETAIL".
  [[noreturn]] void fail(const Instruction& instruction, int lane, FaultKind kind,
                         std::string_view what, std::string_view detail = {}) const;
  // The innermost in the answer, following calls outwards; 0 if there is none.
  U32 source_line(const Instruction& instruction, int lane) const;
  std::string thread_name(int lane) const;

  BlockContext& block;
  std::array<CallStack, warp_size> stacks;
  U64 instructions_executed = 0;
  // How often the present work counts: more than once in a turn that stands for skipped ones. The
  // counts below, and the tallies, include that.
  U64 repeats = 1;
  U64 instructions_counted = 0;
  U64 global_loads = 0;
  U64 load_batches = 0;
  U64 barriers = 0;
  // Whether the current batch has a load yet.
  bool is_loading = false;

 private:
  std::vector<Row> rows_;
  U32 first_thread_;
  LaneMask present_;
};

}  // namespace warpmark::emulator
