#pragma once

// Runs that start from what the store holds, and call no model.

#include <string>
#include <vector>

#include "core/problem/catalog.h"
#include "harness/judging/executor.h"
#include "harness/judging/judge_pool.h"
#include "results/store/store.h"

namespace warpmark {

// The problems as `source` stored them: all, or those that `selection` names. Throws UsageError.
std::vector<ProblemFile> stored_problems(const Run& source, const std::string& selection);

// For --answers-from: a run in the sweep `name` for each of `sources`.
std::vector<RunSpec> specs_for_judging_again(const std::vector<Run>& sources,
                                             const std::string& name);

// With the prompts that they answered, and marked as copies, since nothing is spent again.
void copy_replies(Store& store, const Run& source, const Run& target);

// Stored problems are not tried beforehand, so that one which fails costs only its own attempts.
// They are `unsupported` if it loads but cannot run here, and a harness_error if it does not load.
Judges tolerating_faulty_problems(Judges judges, const Executor& executor);

// Throws UsageError for a --dim that none of the problems that load has.
void check_dims_of_stored(const std::vector<ProblemFile>& problems, const Settings& settings,
                          const Executor& executor);

}  // namespace warpmark
