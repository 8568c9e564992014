#pragma once

// How long a whole call would take on a named GPU, and how far a ratio of two such times may be
// off.

#include <map>
#include <string>
#include <vector>

#include "core/support/statistics.h"
#include "profiler/step_cost.h"

namespace warpmark {

// No call is estimated at less.
constexpr double launch_us = 1.5;

struct EstimateConditions {
  GpuSpec gpu;
  // The call before has left its tensors in L2.
  bool is_cache_warm = false;
  // Each step is issued from Python.
  bool is_python = false;
};

struct CallEstimate {
  double time_us = 0;
  // Of each step. The rest of the time is in gaps between them.
  std::vector<Cost> costs;
  std::vector<double> steps_us;
};

// The steps run on one stream, and the host issues them as fast as it can.
CallEstimate estimate_span(std::vector<Cost> costs,
                           const CostConstants& constants = fitted_constants());
CallEstimate estimate_call(const std::vector<CallStep>& steps, const EstimateConditions& conditions,
                           const CostConstants& constants = fitted_constants());

// By their source, the errors that a call's time is likely to have, as shares of it. Those of one
// name err alike in every call, and others independently.
using Uncertainty = std::map<std::string, double>;

Uncertainty uncertainty_of(const std::vector<CallStep>& steps, const CallEstimate& estimate,
                           const SpreadConstants& spreads = fitted_spreads());

// The likely error of the logarithm of their ratio. What both calls do cancels out.
double spread_of_speedup(const Uncertainty& reference, const Uncertainty& answer,
                         const SpreadConstants& spreads = fitted_spreads());

Interval interval_of_speedup(double speedup, const Uncertainty& reference,
                             const Uncertainty& answer,
                             const SpreadConstants& spreads = fitted_spreads());

}  // namespace warpmark
