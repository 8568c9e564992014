#pragma once

// Times one call: by CUPTI or CUDA events on a card, and by an estimate on the virtual device. Both
// sides of a speedup go through the same timer.

#include <functional>
#include <memory>

#include "core/verdict/profile.h"
#include "core/verdict/verdict.h"
#include "device/device.h"
#include "profiler/estimate.h"
#include "profiler/samples.h"

namespace warpmark {

class Timer {
 public:
  virtual ~Timer() = default;
  virtual TimingSource source() const = 0;
  // Times all the device work that `call` causes, on every stream. If that work faults, the
  // result is meaningless, and the device's next synchronize() says so.
  virtual Measurement measure(const std::function<void()>& call) = 0;
  // What `call` runs, with no diagnosis yet. It slows the host, so it is never a timed call.
  virtual CallProfile profile(const std::function<void()>& call) = 0;
  // The same with counters, for which a GPU repeats `call`. Throws CountersRefused.
  virtual CallProfile count(const std::function<void()>& call) = 0;
};

// An estimate on the virtual device, under those conditions. On a GPU, CUPTI if it is wanted and
// not refused, else events. It learns which kernels are an answer's own from the AnswerRuntime, if
// there is one.
std::unique_ptr<Timer> make_timer(Device& device, TimingSource wanted,
                                  const EstimateConditions& conditions);

}  // namespace warpmark
