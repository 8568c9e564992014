#include "evaluator/judge/phase_clock.h"

#include <utility>

namespace warpmark {

std::map<std::string, double> PhaseClock::seconds() {
  change_to(current_);
  std::map<std::string, double> seconds;
  for (const Phase phase : all_values<Phase>()) {
    seconds[name_of(phase)] = spent_us_[static_cast<std::size_t>(phase)] / 1e6;
  }
  return seconds;
}

Phase PhaseClock::change_to(Phase next) {
  const double now_us = clock_.elapsed_us();
  spent_us_[static_cast<std::size_t>(current_)] += now_us - std::exchange(changed_at_us_, now_us);
  return std::exchange(current_, next);
}

}  // namespace warpmark
