#pragma once

#include <optional>
#include <vector>

namespace warpmark {

struct Interval {
  double low = 0;
  double high = 0;

  bool operator==(const Interval&) const = default;
};

// Throws std::logic_error for no samples.
double median(std::vector<double> samples);

// A 95% confidence interval for the median, between two of the samples, so that it holds whatever
// their distribution. Nothing for fewer than six.
std::optional<Interval> median_interval(std::vector<double> samples);

}  // namespace warpmark
