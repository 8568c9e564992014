#pragma once

// A trajectory is the turns of one sample.

#include "results/records/attempt.h"
#include "results/records/run.h"

namespace warpmark {

// What Store::outcomes would give for the verdict, less the answer's id.
Outcome outcome_of(const AttemptKey& key, const Verdict& verdict, bool is_last);

// A correct answer by its speedup, and any other by how far it came.
bool is_better(const Outcome& a, const Outcome& b);

// Whether no turn follows: after the run's last one, a reply that `is_last`, or an answer that
// is_fast at the run's `stop_at_speedup`. Never after a verdict that is retried.
bool ends_trajectory(const RunSpec& spec, const Outcome& outcome);

}  // namespace warpmark
