#pragma once

// Joins what `run` was asked for with what the database already holds.

#include <string>
#include <vector>

#include "harness/sweep/sweep.h"
#include "harness/sweep/sweep_plan.h"

namespace warpmark {

// What the sweep is, before the device is known.
struct ResolvedSweep {
  SharedOptions shared;
  std::vector<RunSpec> specs;
  std::vector<ProblemFile> problems;
  // The sweep as far as it has come.
  std::vector<Run> stored;
  // For --answers-from, one for each spec.
  std::vector<Run> sources;
};

// Without creating the database, so that a mistyped command leaves no file behind.
std::vector<Run> find_stored(const SharedOptions& shared, const std::string& name);

// Writes nothing. Throws UsageError.
ResolvedSweep resolve_sweep(const SweepPlan& plan);

// The GPU that the first prompts name. One that a sweep was generated for stays.
GpuSpec gpu_for_prompts(const ResolvedSweep& resolved, const DeviceInfo& device);

// Until the runs are stored they have the ids of an earlier start, or none.
std::vector<Run> runs_of(const ResolvedSweep& resolved);

// Stores the runs or finds them again, gives them to the sweep's families, and copies the replies
// of --answers-from. The caller holds the sweep's lock.
void open_runs(const SweepPlan& plan, ResolvedSweep& resolved, Store& store, Sweep& sweep);

}  // namespace warpmark
