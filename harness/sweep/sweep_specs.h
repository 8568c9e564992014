#pragma once

// From what the user asked for to the runs that a sweep stores.

#include <vector>

#include "core/problem/catalog.h"
#include "harness/sweep/sweep_plan.h"

namespace warpmark {

// One for each model, prompt and refinement, in that order. Problems and conditions are left empty.
std::vector<RunSpec> planned_specs(const SweepPlan& plan);

// Whether the two are feedback modes of one model and prompt in one sweep.
bool share_first_turn(const RunSpec& one, const RunSpec& other);

// Gives each spec these problems and conditions. Throws UsageError for an absurdly large sweep.
void complete_specs(std::vector<RunSpec>& specs, const std::vector<ProblemFile>& problems,
                    const Conditions& conditions, bool has_device);

// What the user left out is taken from the run whose replies are judged again: answers specialise
// on the size, dimensions and precision in their prompt.
SharedOptions as_prompted(SharedOptions shared, const Settings& prompted);

// The options for going on with `stored`. The seed is always its own unless the user chose one, and
// with `takes_all` so is everything else.
SharedOptions as_resumed(SharedOptions shared, const RunSpec& stored, bool takes_all);

// The GPU that --generate-only named in the prompts, or empty if they name the run's device.
std::string gpu_of_prompts(const RunSpec& spec);

}  // namespace warpmark
