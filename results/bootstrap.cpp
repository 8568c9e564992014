#include "results/bootstrap.h"

#include <algorithm>
#include <random>

namespace warpmark {
namespace {

constexpr std::uint64_t seed = 1;

Interval central_95_percent(std::span<double> values) {
  const auto tail = std::ssize(values) / 40;
  const auto ranked = [&](std::ptrdiff_t rank) {
    std::ranges::nth_element(values, values.begin() + rank);
    return *(values.begin() + rank);
  };
  return {ranked(tail), ranked(std::ssize(values) - 1 - tail)};
}

}  // namespace

Bootstrap::Bootstrap(std::size_t problems) : times_drawn_(problems) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  for (std::size_t resample = 0; resample < resamples; ++resample) {
    for (std::size_t draw = 0; draw < problems; ++draw)
      ++times_drawn_[engine() % problems][resample];
  }
}

std::array<double, Bootstrap::resamples> Bootstrap::resampled_sums(
    std::span<const double> values) const {
  std::array<double, resamples> sums{};
  for (std::size_t problem = 0; problem < values.size(); ++problem) {
    const double value = values[problem];
    const auto& times = times_drawn_.at(problem);
    for (std::size_t i = 0; i < resamples; ++i) sums[i] += value * times[i];
  }
  return sums;
}

std::optional<Interval> Bootstrap::mean_interval(std::span<const double> values) const {
  if (values.size() < 2) return std::nullopt;
  auto means = resampled_sums(values);
  for (double& mean : means) mean /= static_cast<double>(values.size());
  return central_95_percent(means);
}

std::optional<Interval> Bootstrap::ratio_interval(std::span<const double> totals,
                                                  std::span<const double> counts) const {
  if (std::ranges::count_if(counts, [](double count) { return count > 0; }) < 2)
    return std::nullopt;
  const auto numerators = resampled_sums(totals);
  const auto denominators = resampled_sums(counts);
  std::vector<double> ratios;
  for (std::size_t i = 0; i < resamples; ++i) {
    if (denominators[i] > 0) ratios.push_back(numerators[i] / denominators[i]);
  }
  return central_95_percent(ratios);
}

}  // namespace warpmark
