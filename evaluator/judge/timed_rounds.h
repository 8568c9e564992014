#pragma once

#include "evaluator/judge/series.h"

namespace warpmark {

// Reference and answer alternate, on the same new inputs, and each output is checked. Gives a
// verdict of `correct` with its timing, or the first failure.
Verdict play_timed_rounds(Trial& trial, Series& series);

}  // namespace warpmark
