#include "profiler/estimate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace warpmark {
namespace {

constexpr const char* host_source = "host";

double device_bytes_of(const CallStep& step) {
  if (const auto* work = std::get_if<OperatorWork>(&step)) return static_cast<double>(work->bytes);
  const auto* launch = std::get_if<EmulatedWork>(&step);
  return launch == nullptr ? 0 : static_cast<double>(launch->counters.footprint_bytes);
}

}  // namespace

CallEstimate estimate_span(std::vector<Cost> costs, const CostConstants& constants) {
  CallEstimate estimate{.costs = std::move(costs)};
  estimate.steps_us.reserve(estimate.costs.size());
  // Both from the start of the first step.
  double host_us = 0;
  double end_us = 0;
  for (const Cost& step : estimate.costs) {
    const double earlier_end_us = end_us;
    if (step.launches == 0) {
      host_us = (step.waits ? std::max(host_us, end_us) : host_us) + step.issue_us;
      // Waiting for the last kernel makes nothing longer.
      if (step.issue_us > 0) end_us = std::max(end_us, host_us);
      if (step.waits && end_us > 0) host_us += constants.wake_us;
      estimate.steps_us.push_back(std::min(step.issue_us, end_us - earlier_end_us));
      continue;
    }
    const double each_issue_us = step.issue_us / step.launches;
    const bool is_first = end_us == 0;
    host_us += is_first ? 0 : each_issue_us;
    const double start_us = is_first ? 0 : std::max(host_us, end_us + constants.gap_us);
    host_us += step.issue_us - each_issue_us;
    end_us = std::max(start_us + step.device_us, host_us + step.device_us / step.launches);
    estimate.steps_us.push_back(step.device_us);
  }
  estimate.time_us = std::max(end_us, launch_us);
  return estimate;
}

CallEstimate estimate_call(const std::vector<CallStep>& steps, const EstimateConditions& conditions,
                           const CostConstants& constants) {
  std::vector<Cost> costs;
  costs.reserve(steps.size());
  double earlier_bytes = 0;
  for (const CallStep& step : steps) {
    // After a flush, a step finds there only what the steps before it have moved.
    const double bytes = device_bytes_of(step);
    const double warmth = conditions.is_cache_warm
                              ? 1
                              : constants.later_step_warmth_share *
                                    std::min(1.0, earlier_bytes / std::max(1.0, bytes));
    earlier_bytes += bytes;
    Cost& cost = costs.emplace_back(cost_of(step, conditions.gpu, warmth, constants));
    if (conditions.is_python && cost.launches > 0) cost.issue_us += constants.python_us;
  }
  return estimate_span(std::move(costs), constants);
}

Uncertainty uncertainty_of(const std::vector<CallStep>& steps, const CallEstimate& estimate,
                           const SpreadConstants& spreads) {
  Uncertainty errors;
  double host_us = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    host_us += estimate.costs[i].issue_us;
    if (std::holds_alternative<HostWork>(steps[i])) continue;
    const double share = estimate.steps_us[i] / estimate.time_us;
    if (const auto* work = std::get_if<OperatorWork>(&steps[i])) {
      // Half of the variance is the kind's, and half comes with the library's choice for one shape.
      const std::string kind = name_of(work->plan.kind);
      const double error = share * spreads.operators.at(kind) / std::numbers::sqrt2;
      errors[kind] += error;
      errors[fmt::format("{} {} {}", kind, work->flops, work->plan.results)] += error;
    } else {
      const double streaming = estimate.costs[i].streaming_share;
      errors["kernels, streaming"] += share * streaming * spreads.streaming_kernel;
      errors["kernels, otherwise"] += share * (1 - streaming) * spreads.other_kernel;
      if (std::get<EmulatedWork>(steps[i]).is_triton) errors["Triton"] = spreads.triton;
    }
  }
  // A host that nearly keeps up here may not on another machine.
  errors[host_source] = std::min(1.0, host_us / estimate.time_us) * spreads.host;
  return errors;
}

double spread_of_speedup(const Uncertainty& reference, const Uncertainty& answer,
                         const SpreadConstants& spreads) {
  Uncertainty differences = reference;
  for (const auto& [source, error] : answer) differences[source] -= error;
  double variance = spreads.least * spreads.least;
  for (const auto& [source, error] : differences) variance += error * error;
  for (const Uncertainty* side : {&reference, &answer}) {
    if (!side->contains(host_source)) continue;
    variance += std::pow(side->at(host_source) / spreads.host * spreads.host_alone, 2);
  }
  return std::sqrt(variance);
}

Interval interval_of_speedup(double speedup, const Uncertainty& reference,
                             const Uncertainty& answer, const SpreadConstants& spreads) {
  const double factor =
      std::exp(spreads.interval_width * spread_of_speedup(reference, answer, spreads));
  return {speedup / factor, speedup * factor};
}

}  // namespace warpmark
