#pragma once

// Tells a judge how much of its runner's processor time went into standing in for the GPU. That
// time says nothing of the answer's speed, so --timeout leaves it out.
//
// It lies in memory that both share, so the judge can read it in the middle of a call. An answer
// can forge it, and gains only that it ends as `unsupported` in place of `timeout`.

#include <algorithm>
#include <atomic>
#include <cmath>

namespace warpmark {

// Each takes the processor time of the runner so far.
class EmulationMeter {
 public:
  void start_emulating(double cpu_s) { state_s_ = -std::abs(cpu_s - state_s_); }
  void stop_emulating(double cpu_s) { state_s_ = std::abs(cpu_s + state_s_); }

  double emulation_s(double cpu_s) const {
    const double state_s = state_s_;
    if (std::isnan(state_s)) return 0;
    return std::clamp(std::signbit(state_s) ? cpu_s + state_s : state_s, 0.0, cpu_s);
  }

 private:
  // Whichever total stands still, so that one read is enough: the emulation's while host code runs,
  // and the host code's, negated, during emulation.
  std::atomic<double> state_s_;
};

}  // namespace warpmark
