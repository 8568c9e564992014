#pragma once

// What can be known of a problem without allocating a tensor, whatever its size.

#include "core/problem/problem_description.h"
#include "core/settings/device_info.h"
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

// What each process takes of a card: an H100 showed 694 MiB with cuBLAS and cuDNN loaded.
constexpr double cuda_context_bytes = 0.75 * 0x1p30;

// The most that the judge and a runner hold in tensors at once, if the answer needs no more room
// than the reference.
double tensor_bytes_needed(const ProblemDescription& problem, const Settings& settings);

// Throws UsageError, with the memory needed, if judging cannot fit the device. Operators need
// workspace besides, so passing is no promise.
void check_fits(const std::string& id, const ProblemDescription& problem, const Settings& settings,
                const GpuSpec& gpu);

}  // namespace warpmark
