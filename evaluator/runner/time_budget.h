#pragma once

// The time that an answer's runners may spend, and the clock that it is counted on.
//
// Neither depends on how busy the machine is: only time on a core and time asleep count. On the
// virtual device, time spent emulating has a limit of its own, since running out of it is no fault
// of the answer's.

#include <functional>
#include <memory>
#include <optional>

#include "core/problem/problem_description.h"
#include "core/verdict/verdict.h"
#include "device/device.h"
#include "sandbox/processes/work_clock.h"

namespace warpmark {

struct RunTime {
  // The answer's host code, its sleep, and on a GPU its waits for the card.
  double own_s = 0;
  double emulation_s = 0;
};

// Shared by the runners of one answer.
struct TimeBudget {
  RunTime limit;
  RunTime spent;
  // Told again and again that the judge is alive, and whether it may need the device next.
  std::function<void(bool is_on_device)> note_progress = [](bool) {};

  // A `timeout` or an `unsupported`, once a limit is passed.
  std::optional<Verdict> find_overrun() const;
};

RunTime time_limit_for(double timeout_s, const ProblemDescription& problem);

class RunnerClock {
 public:
  explicit RunnerClock(bool is_virtual);

  // Of the memory that holds the runner's EmulationMeter. Empty on a GPU.
  std::vector<int> descriptors() const;

  // The runner was paused until now.
  void resume();
  // What it has spent since the last call.
  RunTime take(const ProcessActivity& activity);

 private:
  std::unique_ptr<SharedBuffer> meter_memory_;
  WorkClock work_;
  RunTime taken_;
  double last_take_s_ = awake_time_s();
};

// In the runner, given that descriptor.
void report_emulation_through(int descriptor);

}  // namespace warpmark
