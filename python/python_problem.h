#pragma once

#include <memory>

#include "compiler/builder.h"
#include "evaluator/protocol/job.h"
#include "reference/loaded_problem.h"

namespace warpmark {

// A file in KernelBench's format, at the job's size. Throws UsageError for a faulty one, and for
// one that is to be run but is too large to emulate.
std::unique_ptr<LoadedProblem> load_python_problem(const Job& job, const Builder& builder);

}  // namespace warpmark
