#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/attempt.h"
#include "results/run.h"

namespace warpmark {

class Store;

// The score of a set of problems: one level of a run, or all of it.
struct Score {
  std::int64_t problems = 0;
  // Asked for but left out of all else here, as unable to tell right from wrong.
  std::int64_t unscored_problems = 0;
  // Attempts without a verdict.
  std::int64_t pending = 0;
  // Correct attempts whose time carries a flag.
  std::int64_t flagged = 0;
  // Has every status, counted in attempts.
  std::map<Status, std::int64_t> statuses;
  // By p, as fractions.
  std::map<double, double> fast_p;
  // As if every pending, retried and unsupported attempt had scored.
  std::map<double, double> fast_p_upper;

  // Attempts that running again would take up.
  std::int64_t unfinished() const;
  bool complete() const { return unfinished() == 0; }
};

struct RunScore {
  RunSpec spec;
  // The source of most of the times; nothing when no answer was timed.
  std::optional<TimingSource> timing_source;
  Score overall;
  std::map<int, Score> levels;
};

// Correct, with a speedup above p. Under `strict`, one that is above p only by noise is not.
bool is_fast(const Outcome& outcome, double p, Protocol protocol);

inline std::vector<double> default_thresholds() { return {0, 1, 2}; }

// `outcomes` has one entry for each judged sample. fast_0 is computed whatever the thresholds.
// Throws UsageError for a threshold that is negative or not finite, and std::invalid_argument for
// a mix of estimated and measured times.
RunScore score_outcomes(const RunSpec& spec, const std::vector<Outcome>& outcomes,
                        const std::vector<double>& thresholds = default_thresholds());

RunScore score_run(const Store& store, const Run& run,
                   const std::vector<double>& thresholds = default_thresholds());

// "0", "1", "1.5"
std::string threshold_name(double p);

}  // namespace warpmark
