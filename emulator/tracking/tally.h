#pragma once

#include <array>
#include <span>

#include "emulator/program/program.h"

namespace warpmark::emulator {

struct Region;

// What one host thread keeps about one instruction.
struct Tally {
  // How many more warps and lanes it was issued for than the instruction before it, modulo 2^64.
  // A stretch of instructions then costs two updates, however long it is.
  U64 issue_step = 0;
  U64 lane_step = 0;
  U64 divergent_branches = 0;
  U64 global_requests = 0;
  U64 global_requested_bytes = 0;
  U64 global_sectors = 0;
  U64 ideal_global_sectors = 0;
  U64 global_atomics = 0;
  U64 uniform_atomics = 0;
  U64 joined_wavefronts = 0;
  U64 shared_requests = 0;
  U64 shared_wavefronts = 0;
  U64 ideal_shared_wavefronts = 0;
  // The region that it last reached: through a shared address, and through any other.
  std::array<const Region*, 2> last_regions{};
  const std::byte* last_polled = nullptr;

  void add(const Tally& other, U64 times = 1);
};

// Adds the tallies, one for each instruction, to the report's counters and lines.
void report_tallies(const Program& program, std::span<const Tally> tallies, LaunchReport& report);

}  // namespace warpmark::emulator
