#pragma once

// Runs all the blocks of a launch, on as many threads as pay off. A run starts with the cheapest
// checks, and is undone and repeated with closer ones if it meets something that needs them.

#include "emulator/execution/host_thread.h"

namespace warpmark::emulator {

struct GridRun {
  // Without findings.
  LaunchReport report;
  Evidence evidence;
};

// The cheapest, with which every launch starts.
Plan first_plan(const Launch& launch, const AddressMap& memory);

// Runs every block of a launch, as often as it takes to settle on a plan. The outcome is that of
// running them in order on one thread. `replay` may be null.
GridRun run_grid(const LaunchContext& context, const Replay* replay);

}  // namespace warpmark::emulator
