#include "harness/output/verdict_json.h"

#include "core/settings/estimate_fit.h"
#include "core/support/hash.h"
#include "core/support/json.h"

namespace warpmark {

Json verdict_json(const Verdict& verdict, const ProblemFile& problem, const Settings& settings,
                  const DeviceInfo& device) {
  Json json = verdict;
  json.update({{"problem", problem.id},
               {"language", problem.language()},
               {"settings", settings},
               {"device", device}});
  if (verdict.timing && verdict.timing->source == TimingSource::estimate) {
    json["timing"]["estimate_error"] = describe_estimate_error(settings);
  }
  return json;
}

Json training_json(const Verdict& verdict, std::string_view answer, const FeedbackOptions& feedback,
                   const RewardOptions& reward) {
  const Reward earned = reward_of(verdict, reward);
  return {{"feedback", format_feedback(verdict, answer, feedback)},
          {"reward", earned.value},
          {"reward_reason", earned.reason}};
}

Json problem_json(const ProblemFile& problem) {
  return {{"id", problem.id},
          {"level", problem.level},
          {"language", problem.language()},
          {"name", problem.name},
          {"description", problem.description},
          {"sha256", sha256(problem.source)},
          {"unscored", problem.unscored_reason.empty() ? Json() : Json(problem.unscored_reason)}};
}

}  // namespace warpmark
