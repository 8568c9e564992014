#include "sandbox/deadline.h"

#include <atomic>
#include <chrono>

namespace warpmark {
namespace {

// The most that one suspension counts for. A wait is cut into pieces of half as long.
constexpr double max_gap_s = 0.5;

}  // namespace

double awake_time_s() {
  static std::atomic<double> last_reading_s;
  static std::atomic<double> awake_s;
  using Seconds = std::chrono::duration<double>;
  const double now_s = Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  return awake_s += std::min(now_s - last_reading_s.exchange(now_s), max_gap_s);
}

int Deadline::poll_timeout_ms() const {
  if (std::isinf(end_s_)) return -1;
  return static_cast<int>(std::ceil(std::min(remaining_s(), max_gap_s / 2) * 1000));
}

}  // namespace warpmark
