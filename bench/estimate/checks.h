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
  // Its times are CUPTI's spans, and not taken around a call from Python.
  bool has_spans = false;
  std::vector<KnownTime> fitted;
  // The fit never sees these: the problems with even numbers, and every second kernel in all its
  // sizes.
  std::vector<KnownTime> held_out;
};

// The published times, to which the constants are fitted.
std::vector<Check> load_checks(const std::filesystem::path& data_folder);
// CUPTI's spans of small operators and kernels, as recorded in its folder h100/.
std::vector<Check> load_recorded_checks(const std::filesystem::path& data_folder);

// Spearman's, with equal values sharing their ranks.
double rank_correlation(const std::vector<double>& a, const std::vector<double>& b);

// {times, rank_correlation, median_factor, ninetieth_percentile_factor, worst_factor}, to three
// places. A factor is the larger of estimate and time over the smaller.
nlohmann::json errors_of(const std::vector<KnownTime>& times, const CostConstants& constants);

}  // namespace warpmark
