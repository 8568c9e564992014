#pragma once

#include <filesystem>

#include "harness/support/exit_code.h"
#include "harness/sweep/sweep_plan.h"

namespace warpmark::slurm {

// `warpmark run --slurm`.
ExitCode run_as_array(const SweepPlan& plan, const GivenValues& flags, const SweepFile& file);

// `warpmark slurm-task`, which an array's script runs.
ExitCode task_command(const std::filesystem::path& folder, int task);

}  // namespace warpmark::slurm
