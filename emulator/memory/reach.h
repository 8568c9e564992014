#pragma once

#include "emulator/program/lanes.h"

namespace warpmark::emulator {

// `copy` is the write of a cp.async.
enum class AccessKind : U8 { read, write, atomic, copy };

enum class Pattern : U8 {
  // Neighbouring lanes reach neighbouring bytes.
  consecutive,
  // All lanes reach the same bytes.
  uniform,
  scattered,
};

// Where the lanes of one access lie in one region, once they are known to lie inside it.
struct Reach {
  // From `base`. An idle lane repeats the first active one, so loops need no mask.
  Row offsets;
  std::byte* base;
  // How far `base` is from the region's origin: 0 unless the region has several GiB.
  U64 base_offset;
  LaneMask lanes;
  U32 size_bytes;
  U32 lowest;
  U32 highest;
  Pattern pattern;

  U32 end() const { return highest + size_bytes; }
  template <class T>
  bool is_whole_row_of() const {
    return pattern == Pattern::consecutive && lanes == all_lanes && size_bytes == sizeof(T);
  }
};

}  // namespace warpmark::emulator
