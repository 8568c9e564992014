#pragma once

// Runs that start from what the store holds, and call no model.

#include <string>
#include <vector>

#include "core/catalog.h"
#include "results/store.h"

namespace warpmark {

// The problems as `source` stored them: all, or those that `selection` names. Throws UsageError.
std::vector<ProblemFile> stored_problems(const Run& source, const std::string& selection);

// For --answers-from: a run in the sweep `name` for each of `sources`.
std::vector<RunSpec> specs_for_judging_again(const std::vector<Run>& sources,
                                             const std::string& name);

// With the prompts that they answered, and marked as copies, since nothing is spent again.
void copy_replies(Store& store, const Run& source, const Run& target);

}  // namespace warpmark
