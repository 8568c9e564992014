#include "results/score/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace warpmark {
namespace {

constexpr std::uint64_t seed = 1;

// Evenly spaced quantiles of the exponential distribution, as whole numbers that add up exactly.
const std::array<std::uint16_t, 2048>& exponential_weights() {
  static const auto table = [] {
    std::array<std::uint16_t, 2048> weights{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = static_cast<std::uint16_t>(
          std::ceil(-4096 * std::log((static_cast<double>(i) + 0.5) / weights.size())));
    }
    return weights;
  }();
  return table;
}

double ranked(std::span<double> values, std::ptrdiff_t rank) {
  std::ranges::nth_element(values, values.begin() + rank);
  return *(values.begin() + rank);
}

// The 97.5% quantile. From five degrees of freedom on, the first terms of its series are within
// 0.2%.
double student_quantile(std::size_t degrees) {
  constexpr std::array few{12.706, 4.303, 3.182, 2.776};
  if (degrees <= few.size()) return few.at(degrees - 1);
  const auto n = static_cast<double>(degrees);
  return 1.95996 + 2.37227 / n + 2.8225 / (n * n) + 2.5558 / (n * n * n);
}

}  // namespace

Bootstrap::Bootstrap(std::size_t problems) : weights_(problems + 1) {
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  const auto& table = exponential_weights();
  for (auto& of_problem : weights_) {
    for (std::size_t i = 0; i < draws; ++i)
      total_weights_[i] += of_problem[i] = table[engine() % table.size()];
  }
}

std::optional<Interval> Bootstrap::mean_interval(std::span<const double> values,
                                                 Interval bounds) const {
  if (values.size() < 2) return std::nullopt;
  std::array<double, draws> sums{};
  for (std::size_t problem = 0; problem < values.size(); ++problem) {
    const double value = values[problem];
    const auto& weights = weights_.at(problem);
    for (std::size_t i = 0; i < draws; ++i) sums[i] += value * weights[i];
  }
  const auto end_with = [&](double unseen, std::ptrdiff_t rank) {
    std::array<double, draws> means{};
    for (std::size_t i = 0; i < draws; ++i)
      means[i] = (sums[i] + unseen * weights_.back()[i]) / total_weights_[i];
    return ranked(means, rank);
  };
  constexpr std::ptrdiff_t tail = draws / 40;
  return Interval{end_with(bounds.low, tail), end_with(bounds.high, draws - 1 - tail)};
}

std::optional<Interval> ratio_interval(std::span<const double> totals,
                                       std::span<const double> counts) {
  const auto problems = std::ranges::count_if(counts, [](double count) { return count > 0; });
  if (problems < 2) return std::nullopt;
  const double all_counts = std::accumulate(counts.begin(), counts.end(), 0.0);
  const double ratio = std::accumulate(totals.begin(), totals.end(), 0.0) / all_counts;
  // Each residual is scaled up by its problem's pull on the ratio, which hides a part of it.
  double variance = 0;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    variance += std::pow(totals[i] - ratio * counts[i], 2) / (1 - counts[i] / all_counts);
  }
  const double margin = student_quantile(problems - 1) * std::sqrt(variance) / all_counts;
  return Interval{ratio - margin, ratio + margin};
}

}  // namespace warpmark
