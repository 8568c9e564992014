#pragma once

#include <span>
#include <vector>

#include "emulator/program/program.h"

namespace warpmark::emulator {

// A GPU's limit on local memory.
inline constexpr U64 max_stack_bytes = 512 << 10;

// Where a function's latest frame starts, in the memory of the lane's stack.
U64 frame_offset(Warp& warp, const Function& function, int lane);

// One thread's local memory and the calls that it is in. Each function has registers of its own,
// so only recursion has to save any.
class CallStack {
 public:
  void reset(U64 kernel_frame_bytes, std::byte garbage);

  // Both return the index of the instruction to go on with.
  U32 call(Warp& warp, const Instruction& instruction, int lane);
  U32 leave(Warp& warp, int lane);

  // Starts at the local address `first_window_offset`.
  std::span<std::byte> memory() { return memory_; }
  // Of the innermost call that has one, or 0.
  U32 innermost_source_line() const;

 private:
  struct Frame {
    const Instruction* call;
    std::size_t function;
    std::size_t previous_size_bytes;
    bool is_recursive;
  };

  void save_registers(Warp& warp, const Function& function, int lane);
  void restore_registers(Warp& warp, const Function& function, int lane);

  std::vector<std::byte> memory_;
  std::vector<Frame> frames_;
  std::vector<U32> saved_registers_;
};

}  // namespace warpmark::emulator
