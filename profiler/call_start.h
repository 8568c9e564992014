#pragma once

// The reference follows the judge's own work, while the answer follows a pause and a change of the
// card's process. Left at that, the same code is slower as an answer: on an H100 by 0.3 us on the
// card, and by up to 9% on the host. So both sides take the same last steps before a timed call.

#include "profiler/cold_cache.h"

namespace warpmark {

// Runs a few tiny operators, and flushes `cache` from this process. The device is then idle.
void settle_before_call(ColdCache& cache);

}  // namespace warpmark
