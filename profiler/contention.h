#pragma once

#include "device/device.h"

namespace warpmark {

// The time from the launch of the smallest kernel until its end. A long one is measured again.
double idle_wait_us(Device& device);

// Whether that wait shows a kernel of another process on the GPU. Processes take turns of
// milliseconds, so ours then has to wait that long.
constexpr bool shows_contention(double wait_us) { return wait_us >= 700; }

}  // namespace warpmark
