#pragma once

#include <string>
#include <vector>

#include "results/score/score.h"

namespace warpmark {

// What `score` prints. Neighbours from one sweep that were judged under the same conditions are
// compared row by row. Any other run has tables of its own, so that no column holds figures that
// cannot be compared.
std::string format_score_table(const std::vector<RunScore>& scores);

}  // namespace warpmark
