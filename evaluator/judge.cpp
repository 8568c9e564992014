#include "evaluator/judge.h"

#include "evaluator/profile_rounds.h"
#include "evaluator/series.h"
#include "evaluator/timed_rounds.h"

namespace warpmark {
namespace {

Verdict play_rounds(Trial& trial) {
  const auto plan = round_plan(trial.settings, trial.description);
  std::optional<Series> series;
  try {
    for (std::size_t number = 0; number < plan.size(); ++number) {
      series.emplace(trial, number, plan[number].front(), number + 1 == plan.size());
      for (const InputFamily family : plan[number]) {
        if (auto failure = series->check(family)) return *failure;
      }
      if (number == 0 && trial.settings.protocol == Protocol::strict && !series->kernels_matter()) {
        return {Status::rule_violation,
                "the output is still right when the answer's own kernels are skipped; at least "
                "part of the work must be done by one"};
      }
    }
    Verdict verdict = play_timed_rounds(trial, *series);
    if (verdict.status == Status::correct && trial.settings.with_profile) {
      verdict.profile = std::make_shared<Profile>(play_profile_rounds(trial, *series));
    }
    return verdict;
  } catch (const c10::OutOfMemoryError&) {
    if (!series || !series->has_room_without_runner()) throw;
    return {Status::runtime_error,
            "the answer keeps so much GPU memory between calls that the reference cannot run"};
  }
}

}  // namespace

Verdict judge_answer(const LoadedProblem& problem, const ProblemDescription& description,
                     PreparedAnswer& answer, const Settings& settings, const Channel& fork_server,
                     const std::filesystem::path& failure_folder) {
  const auto device = open_device(settings);
  problem.use_device(*device);
  Trial trial{problem,     description, answer,         settings,
              fork_server, *device,     failure_folder, {settings.timeout_s}};
  Verdict verdict = play_rounds(trial);
  verdict.warnings = std::move(trial.remarks.warnings);
  verdict.printed = std::move(trial.remarks.printed);
  verdict.loading.weights = trial.remarks.weights_route;
  if (verdict.status == Status::wrong_output && !trial.remarks.missing_weights.empty()) {
    verdict.message +=
        "\nModelNew must give Model's weights the same names and shapes, or create them in the "
        "same order and way. It lacks " +
        trial.remarks.missing_weights;
  }
  return verdict;
}

}  // namespace warpmark
