#pragma once

// What a sweep does before it pays a model, so that a faulty problem or template costs nothing.
// Everything here throws UsageError for one.

#include <functional>
#include <vector>

#include "harness/judging/executor.h"
#include "harness/sweep/sweep.h"
#include "harness/sweep/sweep_plan.h"

namespace warpmark {

// Compiles each problem. Where `is_tried`, also runs its reference on one of the devices.
std::vector<ProblemDescription> prepare_problems(
    const std::vector<ProblemFile>& problems, const Judging& judging, const Executor& executor,
    const std::function<bool(const ProblemFile&)>& is_tried);

// Groups the runs of a sweep, which are in the order of planned_specs. No prompts are written, and
// each family is its own model.
std::vector<RunFamily> group_into_families(std::vector<Run> runs);

// Gives the families of `plan` their models and first prompts.
void write_prompts(Sweep& sweep, const SweepPlan& plan,
                   const std::vector<ProblemDescription>& descriptions, const GpuSpec& gpu);

}  // namespace warpmark
