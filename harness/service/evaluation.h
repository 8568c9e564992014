#pragma once

#include "harness/feedback/reward.h"
#include "harness/service/metrics.h"
#include "harness/service/queue.h"
#include "harness/service/subjects.h"

namespace warpmark::service {

// Turns the body of one evaluation into work, whose outcome is the verdict with its feedback and
// reward. `subjects` and `metrics` outlive the work. Throws UsageError or Refusal.
Work plan_evaluation(const Json& body, const Subjects& subjects, const RewardOptions& reward,
                     Metrics& metrics);

}  // namespace warpmark::service
