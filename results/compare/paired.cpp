#include "results/compare/paired.h"

#include <algorithm>
#include <tuple>

namespace warpmark {
namespace {

// Two equal runs split five problems 5:0 one time in 16.
constexpr int fewest_differing_problems = 6;

template <class IntervalOf>
PairedDifference pair_up(std::span<const double> a, std::span<const double> b,
                         IntervalOf interval_of) {
  PairedDifference result;
  std::vector<double> differences;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = differences.emplace_back(a[i] - b[i]);
    result.mean += difference;
    result.problems_won += difference > 0 ? 1 : 0;
    result.problems_lost += difference < 0 ? 1 : 0;
  }
  if (!a.empty()) result.mean /= static_cast<double>(a.size());
  result.interval = interval_of(differences);
  return result;
}

}  // namespace

bool PairedDifference::is_clear() const {
  return interval && (interval->low > 0 || interval->high < 0) &&
         problems_won + problems_lost >= fewest_differing_problems;
}

void sort_for_pairing(std::vector<std::string>& problem_ids) {
  std::ranges::sort(problem_ids, {}, [](const std::string& id) {
    return std::tuple(id.substr(0, id.find('/')), id.size(), id);
  });
}

PairedDifference paired_difference(std::span<const double> a, std::span<const double> b,
                                   const Bootstrap& bootstrap) {
  return pair_up(
      a, b, [&](const auto& differences) { return bootstrap.mean_interval(differences, {-1, 1}); });
}

PairedDifference paired_difference(std::span<const double> a, std::span<const double> b) {
  return pair_up(a, b, [](const auto& differences) {
    return ratio_interval(differences, std::vector<double>(differences.size(), 1));
  });
}

}  // namespace warpmark
