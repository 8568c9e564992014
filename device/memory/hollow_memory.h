#pragma once

// A probe runs an answer at a size for which there is no memory. Each large block is then hollow:
// it has its whole range of addresses, but only its head holds anything, and that is made up.

#include <c10/core/ScalarType.h>

#include <cstddef>
#include <memory>

#include "emulator/emulator.h"

namespace warpmark {

// All that a sampled kernel reaches of a hollow block.
constexpr std::size_t hollow_head_bytes = 2 * emulator::tile_bytes;

// For the rest of the process's life.
void make_memory_hollow();
bool is_memory_hollow();

enum class Side { device, host };

// A small block is whole. The rest of a large one reads as zeros, and writing there ends the
// process, unless it is the host's and of a size that host code may well fill. Floats are between
// -1 and 1, booleans true, and integers 0, which is an index into anything. Throws std::bad_alloc.
std::shared_ptr<std::byte> allocate_hollow(std::size_t size_bytes, c10::ScalarType type, Side side);

}  // namespace warpmark
