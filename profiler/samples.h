#pragma once

// From timed rounds to a verdict's timing. Pure logic: nothing here touches a device.

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/verdict/verdict.h"

namespace warpmark {

// What an estimate rests on.
struct Basis {
  // As in estimate.h.
  std::map<std::string, double> uncertainty;
  // The answer's, by their mangled names.
  std::set<std::string> kernels;
  // As in WorkSummary.
  std::set<std::string> reduced_arithmetic;
  double bytes = 0;
  // Of kernels, and of LibTorch's products.
  double flops = 0;
  // Host code took long enough for its time to count.
  bool has_measured_part = false;
  // Each time that they are read or written.
  double accessed_bytes = 0;
  // As in WorkSummary.
  std::map<std::string, double> coverage;
};

void to_json(nlohmann::json& json, const Basis& basis);
void from_json(const nlohmann::json& json, Basis& basis);

struct Measurement {
  // By the timer's source. Nothing if the device did no work, or records of it were lost.
  std::optional<double> device_us;
  // By the judge's clock, from the call until the device is idle.
  double clock_us = 0;
  // Of the device's busy time, where the source can tell.
  std::optional<double> own_kernel_share;
  std::optional<Basis> basis;
};

// The answer's device time and share come from its runner, and could be forged. Its clock time is
// the judge's own, and includes the overhead of asking.
struct TimedRound {
  Measurement reference;
  Measurement answer;
  bool was_throttled = false;
};

// No answer can bring the number of rounds on a GPU below this.
constexpr std::size_t min_timed_rounds = 12;
constexpr std::size_t max_timed_rounds = 100;

// Whether enough rounds are usable, and the speedup's interval is within 1% on each side.
bool is_tight(const std::vector<TimedRound>& rounds);

struct CrossChecks {
  // What the judge's clock shows for a call that does nothing.
  double overhead_us = 0;
  // The least time for the reference's work, which algebra can beat.
  double roofline_us = 0;
  // The least time for writing the outputs.
  double floor_us = 0;
};

// Drops rounds that were throttled or lack a device time. If that leaves too few, or the judge's
// clock contradicts the answer's times, both sides get that clock, to compare like with like.
Timing collect_samples(const std::vector<TimedRound>& rounds, TimingSource source,
                       const CrossChecks& checks);

}  // namespace warpmark
