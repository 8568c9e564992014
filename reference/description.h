#pragma once

// What can be known of a problem without allocating a tensor, whatever its size.

#include "core/device_info.h"
#include "core/problem_description.h"
#include "reference/loaded_problem.h"

namespace warpmark {

struct OperatorCall;

// Fills in what a run of `forward` on the meta device shows, or why_no_outputs if it throws
// UsageError.
void trace_forward(const std::function<Tensors()>& forward, const Weights::Map& weights,
                   ProblemDescription& description,
                   const std::function<void(const OperatorCall&)>& on_each);

// All that the declaration and a run on the meta device show.
ProblemDescription trace_without_data(const LoadedProblem& problem,
                                      const std::function<void(const OperatorCall&)>& on_each = {});

// Throws UsageError, with the memory needed, if judging cannot fit the device. Operators need
// workspace besides, so passing is no promise.
void check_fits(const std::string& id, const ProblemDescription& problem, const Settings& settings,
                const GpuSpec& gpu);

}  // namespace warpmark
