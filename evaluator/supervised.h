#pragma once

// The confined side of supervisor.h.

#include <string>
#include <vector>

#include "evaluator/supervisor.h"
#include "sandbox/confinement.h"

namespace warpmark {

// What a supervisor allows its children.
struct Bounds {
  Workspace workspace;
  bool has_gpu = false;
};

// Confines this process for `job`, and tells `supervisor` so, which must last as long as the
// process. `needs` are its language's.
void become_confined_judge(const Job& job, const Bounds& bounds, const Confinement& needs,
                           const Channel& supervisor);

// Cuts down a runner's confinement, which comes from a confined judge's `answer_folder` and setup.
// Throws if that asks for more than the judge has. Keep the result until the process is confined.
[[nodiscard]] std::vector<FileDescriptor> keep_within(const Bounds& bounds,
                                                      const std::string& answer_folder,
                                                      Confinement& confinement);

}  // namespace warpmark
