#include "sandbox/processes/work_clock.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <utility>

#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

constexpr double max_stalled_s = 150;

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

void WorkClock::resume() { last_note_s_ = awake_time_s(); }

void WorkClock::note(const ProcessActivity& activity) {
  const double now_s = awake_time_s();
  const double gap_s = now_s - std::exchange(last_note_s_, now_s);
  if (activity.is_asleep) asleep_s_ += gap_s;
  stalled_s_ = activity.is_asleep || activity.cpu_s > cpu_s_ ? 0 : stalled_s_ + gap_s;
  cpu_s_ = std::max(cpu_s_, activity.cpu_s);
  if (stalled_s_ > max_stalled_s) {
    throw MachineFault(fmt::format("a process could not run for {} s", max_stalled_s));
  }
}

double children_cpu_s() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
}

}  // namespace warpmark
