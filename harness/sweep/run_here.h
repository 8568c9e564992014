#pragma once

#include "harness/support/exit_code.h"
#include "harness/sweep/resolved_sweep.h"

namespace warpmark {

// Runs or resumes a whole sweep in this process, and prints its scores.
ExitCode run_here(SweepPlan plan);

// Prints the scores, and says what is left of the sweep and how to go on.
ExitCode report_end(const SweepPlan& plan, const ResolvedSweep& resolved, const Store& store,
                    const SweepEnd& end);

}  // namespace warpmark
