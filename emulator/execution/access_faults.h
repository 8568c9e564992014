#pragma once

#include "emulator/execution/memory_access.h"
#include "emulator/execution/warp.h"

namespace warpmark::emulator {

inline Space space_reached(const Access& access, U64 address) {
  return access.address.space == Space::generic ? space_of(address) : access.address.space;
}

// The local variable that an address is near, or else the whole of the thread's local memory.
struct LocalArea {
  U64 address;
  std::span<std::byte> bytes;
  bool is_variable;
};

inline LocalArea local_area_of(Warp& warp, int lane, U64 address) {
  const std::span<std::byte> memory = warp.stacks[lane].memory();
  const std::vector<Slot>& variables = warp.block.program.local_variables;
  const U64 gaps = (address - local_window) / variable_gap_bytes;
  const U64 start = local_window + first_window_offset;
  if (gaps - 1 >= variables.size()) return {start, memory, false};
  const Slot& variable = variables[gaps - 1];
  return {start + gaps * variable_gap_bytes + variable.offset_bytes,
          memory.subspan(variable.offset_bytes, variable.size_bytes), true};
}

// Null if the bytes are not all inside.
inline std::byte* find_local(Warp& warp, int lane, U64 address, U64 size_bytes) {
  const LocalArea area = local_area_of(warp, lane, address);
  const U64 offset = address - area.address;
  const bool fits = offset < area.bytes.size() && area.bytes.size() - offset >= size_bytes;
  return fits ? &area.bytes[offset] : nullptr;
}

// Stops the launch, saying what is wrong with a lane's access.
[[noreturn]] void fail_access(Warp& warp, const Access& access, int lane, U64 address);

}  // namespace warpmark::emulator
