#include "harness/sweep/preparation.h"

#include "harness/prompting/prompt.h"
#include "harness/support/parallel.h"
#include "harness/support/progress.h"
#include "harness/sweep/sweep_specs.h"

namespace warpmark {

namespace {

// A card that has just failed is for the pool to retire, and must not end the sweep here.
void try_on_any(const Executor& executor, const ProblemFile& problem, const Judging& judging,
                const DeviceInfo& first) {
  const auto try_on = [&](const DeviceInfo& device) {
    executor.try_problem(problem, settings_on(device, judging.conditions.settings), device.gpu);
  };
  try {
    try_on(first);
  } catch (const std::exception&) {
    for (const DeviceInfo& other : judging.judges.devices) {
      try {
        if (other.device != first.device) return try_on(other);
      } catch (const std::exception&) {
        continue;
      }
    }
    throw;
  }
}

}  // namespace

std::vector<ProblemDescription> prepare_problems(
    const std::vector<ProblemFile>& problems, const Judging& judging, const Executor& executor,
    const std::function<bool(const ProblemFile&)>& is_tried) {
  const Settings& settings = judging.conditions.settings;
  std::vector<ProblemFile> tried;
  std::ranges::copy_if(problems, std::back_inserter(tried), is_tried);
  const std::size_t trials = tried.size();
  std::vector<ProblemDescription> descriptions(problems.size());
  // The baseline changes no description, and may not exist on a machine that only writes prompts.
  Settings describing = settings;
  describing.baseline = Baseline::eager;
  Progress progress("Preparing problems", problems.size() + trials);
  for_each_in_parallel(problems.size(), usable_cores(), [&](std::size_t i) {
    descriptions[i] = executor.describe(problems[i], describing);
    progress.advance();
  });
  check_dims_are_used(settings, descriptions);
  const Judges& judges = judging.judges;
  spread_over(judges.devices, judges.evaluations_at_once, trials,
              [&](std::size_t i, const DeviceInfo& device) {
                try_on_any(executor, tried[i], judging, device);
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
