#pragma once

// A probe calls an answer at a size for which the virtual device has neither memory nor time. Its
// tensors are hollow, LibTorch's operators give only their shapes, and of each launch only some
// blocks run. That shows all but the values: launch limits, overflowing indices, bounds, and work.

#include "evaluator/answer/prepared_answer.h"
#include "evaluator/protocol/job.h"
#include "reference/loaded_problem.h"
#include "sandbox/processes/channel.h"

namespace warpmark {

// The verdict is `correct`, with a timing, if it finds no fault. It is `unsupported`, with the
// reason, if the probe cannot be made, or finds a fault that real values might not cause.
Verdict probe_answer(const Job& job, const LoadedProblem& problem,
                     const ProblemDescription& description, PreparedAnswer& answer,
                     const Channel& fork_server, const std::function<Device&()>& open_device);

}  // namespace warpmark
