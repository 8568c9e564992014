#pragma once

// Recorded speedups of public answers, with the work that a probe counted on both sides.

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "profiler/estimate.h"

namespace warpmark {

struct KnownSpeedup {
  struct Side {
    std::vector<CallStep> steps;
    double time_us = 0;
  };

  std::string name;
  int level = 0;
  int number = 0;
  EstimateConditions conditions;
  Side reference;
  Side answer;

  double speedup() const { return reference.time_us / answer.time_us; }
  bool is_triton() const;
  // The fit never sees the problems with even numbers.
  bool is_held_out() const { return number % 2 == 0; }
};

// Without those that have a call under 50 us, which mostly times Python.
std::vector<KnownSpeedup> load_speedups(const std::filesystem::path& data_folder);

// Both sides as Warpmark estimates them.
struct EstimatedSpeedup {
  EstimatedSpeedup(const KnownSpeedup& recorded, const CostConstants& constants);

  double speedup() const { return reference.time_us / answer.time_us; }
  // Of the logarithm.
  double error() const;
  Interval interval(const SpreadConstants& spreads) const;
  double spread(const SpreadConstants& spreads) const;

  const KnownSpeedup* known;
  CallEstimate reference;
  CallEstimate answer;
};

// Under "Triton", and for CUDA under "all", each level and each GPU: what errors_of gives, and
// `share_on_right_side` of 1 for those recorded over 10% from it, `share_in_interval` and
// `median_interval_factor`.
nlohmann::json speedup_errors_of(const std::vector<KnownSpeedup>& speedups,
                                 const CostConstants& constants, const SpreadConstants& spreads);

}  // namespace warpmark
