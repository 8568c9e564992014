#pragma once

// Two runs' scores, paired over the problems that both score.

#include <nlohmann/json_fwd.hpp>

#include "core/support/statistics.h"
#include "results/score/score.h"

namespace warpmark {

enum class Ahead { neither, a, b };

struct PairedFigure {
  int problems = 0;
  double a = 0;
  double b = 0;
  // For a share, as if every attempt of unknown result had scored.
  double a_upper = 0;
  double b_upper = 0;
  // A less B for a share, and A over B for the geomean.
  double difference = 0;
  std::optional<Interval> interval;
  // Ids, as A sees it. For a share, these and `ahead` hold however unknown attempts turn out.
  std::vector<std::string> won;
  std::vector<std::string> lost;
  Ahead ahead = Ahead::neither;
};

struct PairedScore {
  // By p. Only fast_0 unless the speeds are compared.
  std::map<double, PairedFigure> fast_p;
  // Over the problems where both have a speedup, each with the same weight.
  std::optional<PairedFigure> geomean;
};

struct Comparison {
  RunScore a;
  RunScore b;
  // As differences_from gives them, of B from A.
  std::vector<std::string> differences;
  // False if only one side's times are estimates.
  bool compares_speeds = false;
  // Ids, in the order of the run that has them, and of A if both do.
  std::vector<std::string> shared;
  std::vector<std::string> only_in_a;
  std::vector<std::string> only_in_b;
  // Empty without a shared problem.
  PairedScore overall;
  std::map<int, PairedScore> levels;
};

// Both must have been scored with the same thresholds.
Comparison compare_scores(RunScore a, RunScore b);

std::string format_comparison(const Comparison& comparison);
nlohmann::json comparison_json(const Comparison& comparison);

}  // namespace warpmark
