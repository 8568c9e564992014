#include "results/score/trajectory.h"

#include <algorithm>
#include <array>

#include "results/score/score.h"

namespace warpmark {

Outcome outcome_of(const AttemptKey& key, const Verdict& verdict, bool is_last) {
  Outcome outcome{.problem_id = key.problem_id,
                  .status = verdict.status,
                  .sample = key.sample,
                  .turn = key.turn,
                  .is_last = is_last,
                  .is_token = verdict.token.has_value()};
  if (const auto& timing = verdict.timing) {
    outcome.speedup = timing->speedup();
    outcome.timing_source = timing->source;
    if (const auto interval = timing->speedup_interval()) {
      outcome.speedup_low = interval->low;
      outcome.speedup_high = interval->high;
    }
    outcome.is_flagged = !timing->flags.empty();
  }
  return outcome;
}

bool is_better(const Outcome& a, const Outcome& b) {
  static constexpr std::array best_first{
      Status::correct,       Status::unsupported,    Status::wrong_output,  Status::timeout,
      Status::runtime_error, Status::rule_violation, Status::compile_error, Status::no_answer};
  if (a.status == b.status) return a.speedup > b.speedup;
  return std::ranges::find(best_first, a.status) < std::ranges::find(best_first, b.status);
}

bool ends_trajectory(const RunSpec& spec, const Outcome& outcome) {
  if (is_retried(outcome.status)) return false;
  const std::optional<double>& target = spec.refinement.stop_at_speedup;
  return outcome.turn + 1 >= spec.refinement.turns || outcome.is_last ||
         (target && is_fast(outcome, *target, spec.settings.protocol));
}

}  // namespace warpmark
