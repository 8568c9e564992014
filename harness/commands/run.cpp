#include <fmt/format.h>

#include "harness/commands/commands.h"
#include "harness/slurm/commands.h"
#include "harness/slurm/submission.h"
#include "harness/sweep/run_here.h"

namespace warpmark {

ExitCode run_command(const GivenValues& flags,
                     const std::optional<std::filesystem::path>& sweep_file) {
  const SweepFile file = sweep_file ? read_sweep_file(*sweep_file) : SweepFile();
  const SweepPlan plan = plan_sweep(flags, file);
  if (plan.is_dry_run) return run_here(plan);
  if (flags.is_on("slurm")) return slurm::run_as_array(plan, flags, file);
  if (flags.is_on("detach")) throw UsageError("--detach needs --slurm");
  // Its replies would be bought twice.
  if (const auto submission = slurm::Submission::find_open(plan.shared.database, plan.name)) {
    throw UsageError(
        fmt::format("'{}' has a Slurm array that is not merged yet, in {}; add --slurm", plan.name,
                    submission->folder().string()));
  }
  return run_here(plan);
}

}  // namespace warpmark
