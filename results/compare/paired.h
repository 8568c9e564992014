#pragma once

// Two runs, problem by problem. Pairing takes out how hard each problem is, so it separates runs
// whose own intervals overlap.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/score/bootstrap.h"

namespace warpmark {

struct PairedDifference {
  // Of a less b, over the problems.
  double mean = 0;
  std::optional<Interval> interval;
  int problems_won = 0;
  int problems_lost = 0;

  // Whether the data tell which is ahead.
  bool is_clear() const;
};

// 1/9 goes before 1/10. An interval depends a little on the order, so all pairings take this one.
void sort_for_pairing(std::vector<std::string>& problem_ids);

// Each has a share from 0 to 1 for each of the bootstrap's problems, in the same order.
PairedDifference paired_difference(std::span<const double> a, std::span<const double> b,
                                   const Bootstrap& bootstrap);
// The same for values without bounds.
PairedDifference paired_difference(std::span<const double> a, std::span<const double> b);

}  // namespace warpmark
