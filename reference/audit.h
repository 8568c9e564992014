#pragma once

#include "core/problem/audit.h"
#include "reference/loaded_problem.h"

namespace warpmark {

// Puts the reference, and outputs that take no work, through the protocol's untimed rounds.
Audit audit_problem(const LoadedProblem& problem, const ProblemDescription& description,
                    const Settings& settings);

}  // namespace warpmark
