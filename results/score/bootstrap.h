#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/support/statistics.h"

namespace warpmark {

// 95% intervals for a mean over the problems, of values that have known bounds.
//
// A plain bootstrap gives [0, 0] for 0 of 20, since it draws only what was seen. This one weighs
// the problems at random, together with one unseen problem: of the lowest possible value for the
// low end, and of the highest for the high end (Gaffke's bound). Where each value is 0 or 1, that
// is the exact interval of Clopper and Pearson. The weights depend only on the number of problems,
// so an interval is the same on every call and machine.
class Bootstrap {
 public:
  explicit Bootstrap(std::size_t problems);

  // One value for each problem. Nothing for fewer than two.
  std::optional<Interval> mean_interval(std::span<const double> values, Interval bounds) const;

 private:
  static constexpr std::size_t draws = 2000;

  // By problem and draw, with the unseen problem last. Every figure shares them, and the inner loop
  // vectorises.
  std::vector<std::array<std::uint16_t, draws>> weights_;
  std::array<double, draws> total_weights_{};
};

// For values without bounds: Student's 95% interval for the sum of `totals` over the sum of
// `counts`, which have one entry for each problem. Nothing unless two counts are above zero.
std::optional<Interval> ratio_interval(std::span<const double> totals,
                                       std::span<const double> counts);

}  // namespace warpmark
