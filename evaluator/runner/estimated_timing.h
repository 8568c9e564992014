#pragma once

// From the estimates of both sides to a verdict, for a real run and for a probe alike.

#include "core/problem/problem_description.h"
#include "core/verdict/verdict.h"
#include "profiler/estimate.h"
#include "profiler/samples.h"

namespace warpmark {

EstimateConditions conditions_for(const GpuSpec& gpu, Protocol protocol, bool is_python);

// Gives a correct verdict its timing, and the summary of the answer's work.
void add_estimate(Verdict& verdict, const TimedRound& round, const ProblemDescription& problem,
                  const Settings& settings, const GpuSpec& gpu);

// A busy machine can add to the measured part of an estimate, but hardly twice in a row.
bool needs_second_round(const TimedRound& round);
TimedRound faster_sides_of(const TimedRound& one, const TimedRound& other);

}  // namespace warpmark
