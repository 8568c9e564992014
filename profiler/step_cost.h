#pragma once

// How long one counted step would take on a named GPU. A kernel and an operator are each reduced to
// a time for memory, one for arithmetic and one for waiting, which then combine in the same way.

#include "core/settings/device_info.h"
#include "device/operators/work.h"
#include "profiler/cost_constants.h"

namespace warpmark {

struct Cost {
  // 0 for the host's own work.
  double launches = 1;
  // From the start of its first launch to the end of its last, if the host keeps up.
  double device_us = 0;
  // What the host takes: to issue them all, or for its own work.
  double issue_us = 0;
  // Whether the host first waits for the device to be idle.
  bool waits = false;
  // Of a kernel's time, what device memory accounts for.
  double streaming_share = 0;
};

// `warmth` is the share of its bytes that would be in L2, if they were few enough.
Cost cost_of(const CallStep& step, const GpuSpec& gpu, double warmth = 0,
             const CostConstants& constants = fitted_constants());

// At the GPU's peak rates.
double transfer_us(double bytes, const GpuSpec& gpu);
double arithmetic_us(double flops, ArithmeticUnit arithmetic, const GpuSpec& gpu);

// The least time in which the GPU can move `bytes` and do `flops`.
double roofline_us(double bytes, std::int64_t flops, Precision precision, const GpuSpec& gpu);

}  // namespace warpmark
