#include "core/support/statistics.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace warpmark {

double median(std::vector<double> samples) {
  if (samples.empty()) throw std::logic_error("there are no samples");
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::optional<Interval> median_interval(std::vector<double> samples) {
  // The number of samples below the median is binomial. In logarithms, as 2^-n underflows.
  const auto n = static_cast<double>(samples.size());
  double log_chance = -n * std::log(2.0);
  double tail = std::exp(log_chance);
  std::size_t rank = 0;
  while (tail <= 0.025) {
    const auto below = static_cast<double>(++rank);
    log_chance += std::log((n - below + 1) / below);
    tail += std::exp(log_chance);
  }
  if (rank == 0) return std::nullopt;
  std::ranges::sort(samples);
  return Interval{samples[rank - 1], samples[samples.size() - rank]};
}

}  // namespace warpmark
