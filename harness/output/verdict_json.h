#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/problem/catalog.h"
#include "core/settings/device_info.h"
#include "core/settings/settings.h"
#include "core/verdict/verdict.h"
#include "harness/feedback/feedback.h"
#include "harness/feedback/reward.h"

namespace warpmark {

// The verdict with all that decided it, as `eval --json` prints it and `serve` sends it.
nlohmann::json verdict_json(const Verdict& verdict, const ProblemFile& problem,
                            const Settings& settings, const DeviceInfo& device);

// What `problems list --json` says of a problem, but for its path.
nlohmann::json problem_json(const ProblemFile& problem);

// What a policy is told and paid: {feedback, reward, reward_reason}.
nlohmann::json training_json(const Verdict& verdict, std::string_view answer,
                             const FeedbackOptions& feedback, const RewardOptions& reward);

}  // namespace warpmark
