#include "harness/preparation.h"

#include "harness/parallel.h"
#include "harness/progress.h"
#include "harness/prompt.h"
#include "harness/sweep_specs.h"

namespace warpmark {

std::vector<ProblemDescription> prepare_problems(const std::vector<ProblemFile>& problems,
                                                 const Conditions& conditions, const Worker& worker,
                                                 int trials_at_once) {
  const Settings& settings = conditions.settings;
  const std::size_t trials = trials_at_once > 0 ? problems.size() : 0;
  std::vector<ProblemDescription> descriptions(problems.size());
  // The baseline changes no description, and may not exist on a machine that only writes prompts.
  Settings describing = settings;
  describing.baseline = Baseline::eager;
  Progress progress("Preparing problems", problems.size() + trials);
  for_each_in_parallel(problems.size(), usable_cores(), [&](std::size_t i) {
    descriptions[i] = worker.describe(problems[i], describing);
    progress.advance();
  });
  check_dims_are_used(settings, descriptions);
  for_each_in_parallel(trials, trials_at_once, [&](std::size_t i) {
    worker.try_problem(problems[i], settings, conditions.device.gpu);
    progress.advance();
  });
  return descriptions;
}

std::vector<RunFamily> group_into_families(std::vector<Run> runs) {
  std::vector<RunFamily> families;
  for (Run& run : runs) {
    if (families.empty() || !share_first_turn(families.back().runs.front().spec, run.spec)) {
      families.push_back({.model = families.size()});
    }
    families.back().runs.push_back(std::move(run));
  }
  return families;
}

void write_prompts(Sweep& sweep, const SweepPlan& plan,
                   const std::vector<ProblemDescription>& descriptions, const GpuSpec& gpu) {
  const Settings& settings = sweep.families.front().runs.front().spec.settings;
  for (std::size_t variant = 0; variant < plan.prompts.size(); ++variant) {
    const auto prompts = std::make_shared<std::vector<std::string>>();
    for (std::size_t i = 0; i < descriptions.size(); ++i) {
      prompts->push_back(
          build_prompt(sweep.problems[i], descriptions[i], settings, gpu, plan.prompts[variant]));
    }
    for (std::size_t model = 0; model < plan.models.size(); ++model) {
      RunFamily& family = sweep.families.at(model * plan.prompts.size() + variant);
      family.model = model;
      family.prompts = prompts;
    }
  }
}

}  // namespace warpmark
