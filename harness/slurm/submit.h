#pragma once

#include "harness/arguments/slurm_options.h"
#include "harness/slurm/submission.h"
#include "harness/sweep/resolved_sweep.h"

namespace warpmark::slurm {

// How long before its time limit a task gets SIGUSR1.
inline constexpr int time_limit_warning_s = 120;

// Gives each task of `assignment` a database with its part of what is stored, and submits the
// array. All tasks get one seed and one choice of device. Throws UsageError.
Submission submit(const SweepPlan& plan, const ResolvedSweep& resolved, const Options& options,
                  Assignment assignment);

}  // namespace warpmark::slurm
