#include "evaluator/runner/time_budget.h"

#include <fmt/format.h>

#include <utility>

#include "device/memory/emulation_meter.h"
#include "device/memory/host_clock.h"
#include "device/memory/shared_memory.h"
#include "sandbox/sent_problem.h"

namespace warpmark {
namespace {

// At the default timeout, each of these earns a minute of emulation. Textbook kernels need about an
// eighth of that for all their calls.
constexpr double flops_per_timeout = 1e9;
constexpr double bytes_per_timeout = 2.5e8;

EmulationMeter& meter_in(const SharedBuffer& memory) {
  return *reinterpret_cast<EmulationMeter*>(memory.data());
}

}  // namespace

std::optional<Verdict> TimeBudget::find_overrun() const {
  if (spent.own_s > limit.own_s) {
    return Verdict{
        Status::timeout,
        fmt::format("the answer ran for over {:g} s; look for an endless loop, or for far "
                    "too much work in one thread",
                    limit.own_s)};
  }
  if (spent.emulation_s > limit.emulation_s) {
    return Verdict{
        Status::unsupported,
        fmt::format("the answer is too much work to emulate in {:.0f} s, unless its host "
                    "code loops for ever; raise --timeout, or judge it on a GPU",
                    limit.emulation_s)};
  }
  return std::nullopt;
}

RunTime time_limit_for(double timeout_s, const ProblemDescription& problem) {
  const double timeouts =
      1 + problem.flops / flops_per_timeout + problem.tensor_bytes() / bytes_per_timeout;
  return {timeout_s, min_emulation_s + timeout_s * std::min(timeouts, max_emulation_timeouts)};
}

RunnerClock::RunnerClock(bool is_virtual)
    : meter_memory_(is_virtual ? create_shared_memory(sizeof(EmulationMeter)) : nullptr) {}

std::vector<int> RunnerClock::descriptors() const {
  if (!meter_memory_) return {};
  return {meter_memory_->handle().descriptor.value()};
}

void RunnerClock::resume() {
  work_.resume();
  last_take_s_ = awake_time_s();
}

RunTime RunnerClock::take(const ProcessActivity& activity) {
  work_.note(activity);
  const double emulation_s =
      meter_memory_ ? meter_in(*meter_memory_).emulation_s(work_.cpu_s()) : 0;
  const RunTime earlier = std::exchange(taken_, {work_.total_s() - emulation_s, emulation_s});
  const double now_s = awake_time_s();
  const double gap_s = now_s - std::exchange(last_take_s_, now_s);
  const double own_s = taken_.own_s - earlier.own_s;
  // On a GPU, the driver's threads and a DSL's compilers work beside the answer's own.
  return {meter_memory_ ? own_s : std::min(own_s, gap_s), taken_.emulation_s - earlier.emulation_s};
}

void report_emulation_through(int descriptor) {
  // Never destroyed, since the answer's threads may run until the process ends.
  static const SharedBuffer* const memory =
      open_shared_memory({sizeof(EmulationMeter), descriptor}).release();
  report_emulation_to(meter_in(*memory));
}

}  // namespace warpmark
