#pragma once

#include "emulator/execution/warp.h"

namespace warpmark::emulator {

// Appends one thread's text to the launch's. `arguments_address` is that of the values, each
// aligned to its size. Returns the number of them, as CUDA's printf does.
U32 device_printf(Warp& warp, int lane, U64 format_address, U64 arguments_address);

}  // namespace warpmark::emulator
