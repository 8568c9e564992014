#pragma once

// The virtual device's timer, which counts a call's steps and estimates from those.

#include "device/virtual/virtual_device.h"
#include "profiler/estimate.h"
#include "profiler/timer.h"

namespace warpmark {

class EstimateTimer final : public Timer {
 public:
  EstimateTimer(VirtualDevice& device, EstimateConditions conditions)
      : device_(device), conditions_(std::move(conditions)) {}

  TimingSource source() const override { return TimingSource::estimate; }
  Measurement measure(const std::function<void()>& call) override;
  CallProfile profile(const std::function<void()>& call) override;
  CallProfile count(const std::function<void()>& call) override { return profile(call); }

  // Of the latest call, in the order of their issue.
  const std::vector<CallStep>& steps() const { return steps_; }

 private:
  void follow(const std::function<void()>& call);

  VirtualDevice& device_;
  EstimateConditions conditions_;
  std::vector<CallStep> steps_;
};

// Both leave the clock's time to the caller.
Measurement measurement_of(const std::vector<CallStep>& steps,
                           const EstimateConditions& conditions);
// Its rows add up to that measurement.
CallProfile profile_of(const std::vector<CallStep>& steps, const EstimateConditions& conditions);

}  // namespace warpmark
