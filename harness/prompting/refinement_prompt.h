#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/records/attempt.h"
#include "results/records/run.h"

namespace warpmark {

// A turn as later prompts see it.
struct PastTurn {
  // Nothing if the reply had none.
  std::optional<std::string> answer;
  // Missing only where the feedback is `none` and the starting point is `last`.
  std::optional<Verdict> verdict;
};

// The prompt of the turn after `past`, which holds every earlier turn in order. It starts with
// `first_prompt`, so that a server can cache that, and is the same for the same arguments.
std::string build_refinement_prompt(const std::string& first_prompt,
                                    const std::vector<PastTurn>& past, const RunSpec& run,
                                    Language language = Language::cpp);

}  // namespace warpmark
