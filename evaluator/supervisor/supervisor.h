#pragma once

// A sent problem's code runs in a judge that is as confined as a runner. The supervisor, which
// runs none of it, starts that judge, holds its limits and its turn on the GPU, and does for it
// what it cannot do. Whatever the judge sends may be forged.
//
// Each child of a supervisor is first sent {workspace, has_gpu}. A judge's message also has `job`,
// without the answer, and the socket that it takes for a fork server's. A runner's has the
// descriptors of its channel to the judge and of its output.

#include "evaluator/protocol/job.h"
#include "evaluator/runner/runner_confinement.h"
#include "sandbox/processes/channel.h"
#include "sandbox/sent_problem.h"

namespace warpmark {

// The job's result. Throws UsageError for whatever goes wrong in the judge.
JobResult supervise(const Job& job, const Channel& fork_server, const SentProblemLimits& limits);

}  // namespace warpmark
