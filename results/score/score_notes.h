#pragma once

// The sentences around the tables of `score`.

#include <string>

#include "results/score/score_group.h"

namespace warpmark {

// Which runs these are, and under what conditions they were judged.
std::string score_heading(ScoreGroup runs);
// How to read the figures, and what they lack.
std::string score_notes(ScoreGroup runs);

}  // namespace warpmark
