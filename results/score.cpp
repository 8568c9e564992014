#include "results/score.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "core/errors.h"
#include "results/store.h"

namespace warpmark {
namespace {

struct Group {
  std::int64_t problems = 0;
  std::int64_t unscored_problems = 0;
  std::vector<const Outcome*> outcomes;
};

Score score_group(const Group& group, const RunSpec& spec, const std::set<double>& thresholds) {
  // Every problem has as many samples, so the mean of their shares is a share of all attempts.
  const std::int64_t attempts = group.problems * spec.samples;
  const auto share = [&](std::int64_t count) {
    return attempts == 0 ? 0 : static_cast<double>(count) / static_cast<double>(attempts);
  };
  Score score{.problems = group.problems,
              .unscored_problems = group.unscored_problems,
              .pending = attempts - std::ssize(group.outcomes)};
  for (const Status status : all_values<Status>()) score.statuses[status] = 0;
  for (const Outcome* outcome : group.outcomes) ++score.statuses[outcome->status];
  score.flagged = std::ranges::count_if(group.outcomes, &Outcome::is_flagged);
  const std::int64_t unknown = score.unfinished() + score.statuses[Status::unsupported];
  for (const double p : thresholds) {
    const std::int64_t fast = std::ranges::count_if(group.outcomes, [&](const Outcome* outcome) {
      return is_fast(*outcome, p, spec.settings.protocol);
    });
    score.fast_p[p] = share(fast);
    score.fast_p_upper[p] = share(fast + unknown);
  }
  return score;
}

// Measured sources can share a run: the judge's clock replaces a span that it distrusts.
std::optional<TimingSource> main_timing_source(const std::vector<Outcome>& outcomes) {
  std::map<TimingSource, std::int64_t> counts;
  for (const Outcome& outcome : outcomes) {
    if (outcome.timing_source) ++counts[*outcome.timing_source];
  }
  if (counts.empty()) return std::nullopt;
  if (counts.size() > 1 && counts.contains(TimingSource::estimate)) {
    throw std::invalid_argument("estimated and measured times cannot share a score");
  }
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

std::set<double> checked_thresholds(const std::vector<double>& thresholds) {
  std::set<double> checked{0};
  for (const double p : thresholds) {
    if (!std::isfinite(p) || p < 0) {
      throw UsageError(fmt::format("a speedup threshold must be 0 or more, not {}", p));
    }
    checked.insert(p);
  }
  return checked;
}

}  // namespace

bool is_fast(const Outcome& outcome, double p, Protocol protocol) {
  const auto speedup =
      protocol == Protocol::strict && outcome.speedup_low ? outcome.speedup_low : outcome.speedup;
  return outcome.status == Status::correct && (p == 0 || speedup.value_or(0) > p);
}

std::int64_t Score::unfinished() const {
  std::int64_t attempts = pending;
  for (const auto& [status, count] : statuses) attempts += is_retried(status) ? count : 0;
  return attempts;
}

RunScore score_outcomes(const RunSpec& spec, const std::vector<Outcome>& outcomes,
                        const std::vector<double>& thresholds) {
  const std::set<double> checked = checked_thresholds(thresholds);
  Group all;
  std::map<int, Group> levels;
  std::map<std::string_view, int> level_of_scored;
  for (const RunProblem& problem : spec.problems) {
    const bool is_scored =
        spec.settings.protocol != Protocol::strict || problem.unscored_reason.empty();
    for (Group* group : {&all, &levels[problem.level]}) {
      ++(is_scored ? group->problems : group->unscored_problems);
    }
    if (is_scored) level_of_scored[problem.id] = problem.level;
  }
  for (const Outcome& outcome : outcomes) {
    const auto level = level_of_scored.find(outcome.problem_id);
    if (level == level_of_scored.end()) continue;
    all.outcomes.push_back(&outcome);
    levels[level->second].outcomes.push_back(&outcome);
  }

  RunScore score{spec, main_timing_source(outcomes), score_group(all, spec, checked)};
  for (const auto& [level, group] : levels) {
    score.levels[level] = score_group(group, spec, checked);
  }
  return score;
}

RunScore score_run(const Store& store, const Run& run, const std::vector<double>& thresholds) {
  return score_outcomes(run.spec, store.outcomes(run.id), thresholds);
}

std::string threshold_name(double p) { return fmt::format("{}", p); }

}  // namespace warpmark
