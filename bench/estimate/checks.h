#pragma once

// Real times, and the counted work that the estimate has to explain them from.

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "profiler/cost_constants.h"

namespace warpmark {

struct KnownTime {
  std::string name;
  double time_us = 0;
  std::function<double(const CostConstants&)> estimate_us;
};

struct Check {
  std::string name;
  std::vector<KnownTime> fitted;
  // The fit never sees these: the problems with even numbers, and every second kernel in all its
  // sizes.
  std::vector<KnownTime> held_out;
};

// What a time between two events around a call from Python has beyond CUPTI's span. One launch on a
// megabyte, which spans about 3 us, is mostly listed at 15 to 16 us.
constexpr double event_lead_us = 12;

// The published times of references, and what CUPTI gave on an H100 for small references and for
// kernels.
std::vector<Check> load_checks(const std::filesystem::path& data_folder);

// Spearman's, with equal values sharing their ranks.
double rank_correlation(const std::vector<double>& a, const std::vector<double>& b);

double to_three_places(double value);

// {times, rank_correlation, median_factor, ninetieth_percentile_factor, worst_factor}, to three
// places. A factor is the larger of estimate and time over the smaller.
nlohmann::json errors_of(const std::vector<double>& real, const std::vector<double>& estimated);
nlohmann::json errors_of(const std::vector<KnownTime>& times, const CostConstants& constants);

}  // namespace warpmark
