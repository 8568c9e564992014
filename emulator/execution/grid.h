#pragma once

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
// running them in order on one thread. `trial` may be null.
GridRun run_grid(const LaunchContext& context, const Trial* trial);

}  // namespace warpmark::emulator
