#pragma once

// A launch starts with the cheapest checks. When they are not enough, its writes are undone and it
// starts again with a more thorough plan. What it reports never depends on the plan it ends with.

#include <exception>
#include <utility>
#include <vector>

#include "emulator/ptx/types.h"

namespace warpmark::emulator {

enum class Watch : U8 {
  // Not written so far, so nothing can race.
  none,
  // A quick test that misses no finding, but may suspect where there is none.
  screen,
  // Each lane's access is compared with the history of its bytes.
  exact,
};

struct Plan {
  // Indexed like the address map's regions. Shared memory is always screened at least.
  std::vector<Watch> regions;
  // Memory is watched in granules of 2^shift bytes, no larger than any access.
  int global_granule_shift = 2;
  int shared_granule_shift = 2;
  bool needs_one_thread = false;
  // Blocks wait for each other, so one that polls in vain gives way at once. Unlike the rest, this
  // changes the order of the work.
  bool blocks_wait = false;
  // Warps take turns of one instruction, which changes the order too.
  bool warps_keep_step = false;
};

class Replan : public std::exception {
 public:
  explicit Replan(Plan next) : plan(std::move(next)) {}

  Plan plan;
};

}  // namespace warpmark::emulator
