#pragma once

// Time limits for waiting, on a clock that stands still while this process is suspended. Otherwise
// a job that Slurm has suspended, or a laptop that has slept, would find every limit passed.

#include <algorithm>
#include <cmath>

namespace warpmark {

// A suspension shows as a long gap between two readings, so whoever waits must read it often.
double awake_time_s();

class Deadline {
 public:
  static Deadline after_seconds(double seconds) { return Deadline(awake_time_s() + seconds); }
  static Deadline never() { return Deadline(HUGE_VAL); }

  double remaining_s() const { return std::max(0.0, end_s_ - awake_time_s()); }
  bool has_passed() const { return remaining_s() <= 0; }
  // For poll(), whose caller loops.
  int poll_timeout_ms() const;

 private:
  explicit Deadline(double end_s) : end_s_(end_s) {}

  double end_s_;
};

}  // namespace warpmark
