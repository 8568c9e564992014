#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "results/score/score.h"

namespace warpmark {

// What `score --json` prints: {"runs": [...]}.
nlohmann::json scores_json(const std::vector<RunScore>& scores);

}  // namespace warpmark
