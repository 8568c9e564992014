#pragma once

// The confined side of supervisor.h.

#include <string>
#include <vector>

#include "evaluator/supervisor/supervisor.h"
#include "sandbox/confinement/confinement.h"

namespace warpmark {

// Confines this process for `job`, and tells `supervisor` so, which must last as long as the
// process. `needs` are its language's.
void become_confined_judge(const Job& job, const Bounds& bounds, const Confinement& needs,
                           const Channel& supervisor);

}  // namespace warpmark
