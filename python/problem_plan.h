#pragma once

#include "compiler/builder.h"
#include "core/support/json.h"
#include "evaluator/protocol/job.h"

namespace warpmark {

// What warpmark_host.planning makes of the job's problem at the job's size: the keys of a
// ProblemDescription, and more. It is cached. Throws UsageError for a faulty problem.
Json plan_python_problem(const Job& job, const Builder& builder);

}  // namespace warpmark
