#include "results/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "results/compare/comparability.h"
#include "results/compare/paired.h"
#include "results/score/score_cells.h"

namespace warpmark {
namespace {

using Ids = std::vector<std::string>;

// A value for each problem, and the most that it may yet become.
struct Side {
  std::vector<double> values;
  std::vector<double> uppers;

  void add(double value, double upper) {
    values.push_back(value);
    uppers.push_back(upper);
  }
};

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

enum class Values { shares, logarithms };

PairedFigure pair_up(const Ids& ids, const Side& a, const Side& b, Values kind) {
  const Bootstrap bootstrap(ids.size());
  const auto difference_of = [&](const auto& ones, const auto& others) {
    return kind == Values::shares ? paired_difference(ones, others, bootstrap)
                                  : paired_difference(ones, others);
  };
  const auto is_ahead = [&](const Side& one, const Side& other) {
    const PairedDifference at_worst = difference_of(one.values, other.uppers);
    return at_worst.is_clear() && at_worst.mean > 0;
  };
  const PairedDifference difference = difference_of(a.values, b.values);
  PairedFigure figure{.problems = static_cast<int>(ids.size()),
                      .a = mean(a.values),
                      .b = mean(b.values),
                      .a_upper = mean(a.uppers),
                      .b_upper = mean(b.uppers),
                      .difference = difference.mean,
                      .interval = difference.interval};
  if (is_ahead(a, b)) figure.ahead = Ahead::a;
  if (is_ahead(b, a)) figure.ahead = Ahead::b;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (a.values[i] > b.uppers[i]) figure.won.push_back(ids[i]);
    if (b.values[i] > a.uppers[i]) figure.lost.push_back(ids[i]);
  }
  return figure;
}

Side shares_of(const RunScore& run, const Ids& ids, double p) {
  Side side;
  for (const std::string& id : ids) {
    const ProblemScore& problem = run.problems.at(id);
    side.add(problem.fast_p.at(p), problem.fast_p_upper.at(p));
  }
  return side;
}

std::optional<PairedFigure> pair_geomeans(const Comparison& comparison, const Ids& ids) {
  Ids timed;
  Side a;
  Side b;
  for (const std::string& id : ids) {
    const auto& in_a = comparison.a.problems.at(id).geomean_speedup;
    const auto& in_b = comparison.b.problems.at(id).geomean_speedup;
    if (!in_a || !in_b) continue;
    timed.push_back(id);
    a.add(std::log(*in_a), std::log(*in_a));
    b.add(std::log(*in_b), std::log(*in_b));
  }
  if (timed.empty()) return std::nullopt;
  PairedFigure figure = pair_up(timed, a, b, Values::logarithms);
  for (double* value :
       {&figure.a, &figure.b, &figure.a_upper, &figure.b_upper, &figure.difference}) {
    *value = std::exp(*value);
  }
  if (auto& interval = figure.interval)
    interval = {std::exp(interval->low), std::exp(interval->high)};
  // An unknown speedup has no bound.
  if (!comparison.a.overall.complete() || !comparison.b.overall.complete()) {
    figure.ahead = Ahead::neither;
  }
  return figure;
}

PairedScore pair_scores(const Comparison& comparison, Ids ids) {
  sort_for_pairing(ids);
  PairedScore score;
  for (const auto& [p, share] : comparison.a.overall.fast_p) {
    if (p > 0 && !comparison.compares_speeds) continue;
    score.fast_p[p] = pair_up(ids, shares_of(comparison.a, ids, p), shares_of(comparison.b, ids, p),
                              Values::shares);
  }
  if (comparison.compares_speeds) score.geomean = pair_geomeans(comparison, ids);
  return score;
}

// Those that `run` scores, and that `other` does or does not.
Ids ids_of(const RunScore& run, const RunScore& other, bool is_shared) {
  Ids ids;
  for (const RunProblem& problem : run.spec.problems) {
    if (run.problems.contains(problem.id) && other.problems.contains(problem.id) == is_shared) {
      ids.push_back(problem.id);
    }
  }
  return ids;
}

}  // namespace

Comparison compare_scores(RunScore a, RunScore b) {
  Comparison comparison{
      .differences = differences_from(conditions_of(a), conditions_of(b)),
      .compares_speeds = is_estimated(a) == is_estimated(b) && tells_speed(a) && tells_speed(b),
      .shared = ids_of(a, b, true),
      .only_in_a = ids_of(a, b, false),
      .only_in_b = ids_of(b, a, false)};
  comparison.a = std::move(a);
  comparison.b = std::move(b);
  if (comparison.shared.empty()) return comparison;
  comparison.overall = pair_scores(comparison, comparison.shared);
  std::map<int, Ids> levels;
  for (const std::string& id : comparison.shared) {
    levels[comparison.a.problems.at(id).level].push_back(id);
  }
  for (const auto& [level, ids] : levels) comparison.levels[level] = pair_scores(comparison, ids);
  return comparison;
}

}  // namespace warpmark
