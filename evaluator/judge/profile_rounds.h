#pragma once

#include "core/verdict/profile.h"
#include "evaluator/judge/series.h"

namespace warpmark {

// Of a reference with those operators, whose inputs, weights and outputs have `bytes`.
Roofline roofline_of(double bytes, const std::vector<OperatorWork>& operators, const GpuSpec& gpu);

// Calls the reference and a correct answer again, after the timed rounds so as not to disturb
// them. Whatever the answer does here costs it only its profile, with a note that says why.
Profile play_profile_rounds(Trial& trial, Series& series);

}  // namespace warpmark
