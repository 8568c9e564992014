#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/statistics.h"

namespace warpmark {

// 95% percentile intervals from drawing the problems again, with replacement. The draws depend only
// on the number of problems, so an interval is the same on every call and machine.
class Bootstrap {
 public:
  explicit Bootstrap(std::size_t problems);

  // Each takes one value for each problem, and gives nothing unless two problems have a say.
  std::optional<Interval> mean_interval(std::span<const double> values) const;
  // Of the sum of `totals` over the sum of `counts`, in the resamples where that is defined.
  std::optional<Interval> ratio_interval(std::span<const double> totals,
                                         std::span<const double> counts) const;

 private:
  static constexpr std::size_t resamples = 2000;

  std::array<double, resamples> resampled_sums(std::span<const double> values) const;

  // By problem and resample. Every figure shares them, and the inner loop vectorises.
  std::vector<std::array<std::uint8_t, resamples>> times_drawn_;
};

}  // namespace warpmark
