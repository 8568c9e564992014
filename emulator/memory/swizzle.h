#pragma once

#include "emulator/ptx/types.h"

namespace warpmark::emulator {

// How tensor copies and wgmma spread a tile over the banks of shared memory. In rows of 32, 64 or
// 128 bytes, pieces of 16 change places by the address's bits from 7 up. Rows of 16 mean no
// swizzle.
constexpr U32 swizzled(U32 address, U32 row_bytes, U32 first_line = 0) {
  return address ^ (((address >> 7) - first_line) & (row_bytes / 16 - 1)) << 4;
}

}  // namespace warpmark::emulator
