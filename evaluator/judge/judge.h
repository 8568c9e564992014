#pragma once

#include "compiler/builder.h"
#include "core/verdict/verdict.h"
#include "evaluator/answer/prepared_answer.h"
#include "evaluator/judge/device_session.h"
#include "evaluator/protocol/job.h"
#include "reference/loaded_problem.h"
#include "sandbox/processes/channel.h"

namespace warpmark {

// Checks and times a compiled answer, whose code runs only in runners from `fork_server`. It opens
// `session`, and leaves it open only if the job may stay. A failure that is not the answer's is
// thrown.
Verdict judge_answer(const Job& job, const LoadedProblem& problem,
                     const ProblemDescription& description, PreparedAnswer& answer,
                     const Builder& builder, const Channel& fork_server, DeviceSession& session);

// How many of a verdict's runners are started before they are needed.
std::size_t runners_at_once(const Job& job, const ProblemDescription& problem);

// A hash of all that decides what the job's reference computes: not the answer, nor its time limit.
std::string reference_key(const Job& job, const Toolchain& toolchain);

// Whether Oracle::refuse_if_blind applies. The built-in problems and their twins are audited.
bool may_be_blind(const Job& job, const ProblemDescription& problem);

}  // namespace warpmark
