#include "profiler/contention.h"

#include <ATen/ops/empty.h>

#include "core/support/stopwatch.h"

namespace warpmark {
namespace {

// Enough for an idle GPU to be handed to whoever waits for it.
constexpr double hand_over_us = 200;

}  // namespace

double idle_wait_us(Device& device) {
  const at::Tensor mark = at::empty({1}, at::kCUDA);
  const auto wait_us = [&] {
    const Stopwatch clock;
    mark.fill_(1);
    require_success(device.synchronize());
    return clock.elapsed_us();
  };
  // The first also waits for our own work, and for the GPU to change processes.
  wait_us();
  const auto look_us = [&] {
    for (const Stopwatch idle; idle.elapsed_us() < hand_over_us;) {
    }
    return wait_us();
  };
  const double first_us = look_us();
  return shows_contention(first_us) ? look_us() : first_us;
}

}  // namespace warpmark
