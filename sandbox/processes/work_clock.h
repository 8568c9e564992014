#pragma once

// The time that a process has spent of its own doing: on a core, or asleep.
//
// Wall time would also count its waits for a core, for a disk and for the end of a suspension, and
// so a verdict would depend on how busy the machine was. Sleep is found by sampling, since the
// kernel keeps no total of it.

#include "sandbox/deadline.h"

namespace warpmark {

// Of a process and its descendants, at one moment.
struct ProcessActivity {
  double cpu_s = 0;
  // No thread is running, wants to, or is stopped.
  bool is_asleep = false;
};

class WorkClock {
 public:
  // The time until now was not the process's to spend.
  void resume();
  // Takes it to have been in that state since the last call. Throws MachineFault once it has
  // neither run nor slept for minutes, as inside the driver of a hung card.
  void note(const ProcessActivity& activity);

  double cpu_s() const { return cpu_s_; }
  double total_s() const { return cpu_s_ + asleep_s_; }

 private:
  double cpu_s_ = 0;
  double asleep_s_ = 0;
  double stalled_s_ = 0;
  double last_note_s_ = awake_time_s();
};

// Of the child processes that have ended.
double children_cpu_s();

}  // namespace warpmark
