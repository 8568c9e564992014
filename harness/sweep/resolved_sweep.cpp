#include "harness/sweep/resolved_sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/arguments/run_names.h"
#include "harness/prompting/prompt.h"
#include "harness/support/warning.h"
#include "harness/sweep/stored_answers.h"
#include "harness/sweep/sweep_specs.h"

namespace warpmark {
namespace {

// A sweep without a reply, as after a mistyped model, has nothing to resume and may start afresh.
std::vector<Run> find_resumable(const SharedOptions& shared, const std::string& name) {
  std::vector<Run> runs = find_stored(shared, name);
  const bool is_empty_sweep = !runs.empty() && runs.front().spec.sweep == name &&
                              !Store(shared.database, Store::Access::read_only).holds_work(name);
  return is_empty_sweep ? std::vector<Run>() : runs;
}

std::vector<Run> require_stored(const SharedOptions& shared, const std::string& name) {
  return require_runs(shared, Store(shared.database, Store::Access::read_only), name);
}

// The ids alone cannot tell, and "the source changed" would not say what to do.
void check_same_language(const Order& order) {
  const Run& stored = order.stored.front();
  if (stored.spec.language() == order.problems.front().language()) return;
  throw UsageError(fmt::format("'{}' is over {} or choose another --name", stored.spec.sweep,
                               stored.spec.language() == Language::python
                                   ? "Python problems; repeat its --kernelbench and --problems,"
                                   : "C++ problems; leave out --kernelbench and Python files,"));
}

// A selection is only checked against the run's, where this machine has the files that it names.
std::vector<ProblemFile> problems_to_evaluate(const SweepPlan& plan, const Run& run) {
  try {
    if (!plan.problems.empty()) {
      std::vector<ProblemFile> selected = catalog_of(plan.shared).select(plan.problems);
      if (selected.front().language() == run.spec.language()) return selected;
      throw UsageError("here --problems names problems in another language");
    }
  } catch (const UsageError& error) {
    warn(fmt::format("judging all of the run's problems, as it stored them ({})", error.what()));
  }
  return stored_problems(run, "");
}

// Whether the model was shown the small size. Files and imported answers were written for a size
// that is not known.
bool was_prompted_at_size(const Run& run, const Store& store) {
  Run asked = run;
  while (!asked.spec.answers_from.empty()) {
    std::optional<Run> source = store.find_run(asked.spec.answers_from);
    if (!source || source->id >= asked.id) return false;
    asked = std::move(*source);
  }
  const Settings& shown = asked.spec.settings;
  if (asked.spec.origin || asked.spec.model.starts_with("dir:") ||
      shown.dims != run.spec.settings.dims) {
    return false;
  }
  return shown.size == Size::small ||
         (shown.size == Size::probed &&
          names_reduced_size(asked.spec.prompt, asked.spec.device_info.gpu));
}

}  // namespace

std::vector<Run> find_stored(const SharedOptions& shared, const std::string& name) {
  if (!std::filesystem::exists(shared.database)) return {};
  return Store(shared.database, Store::Access::read_only).find_runs(name);
}

Order take_order(const SweepPlan& plan) {
  const bool only_evaluates = plan.stages == Stages::evaluate_only;
  // A share without work may belong to a sweep that has some.
  const auto find = plan.share.is_whole() ? find_resumable : find_stored;
  Order order{.shared = plan.shared,
              .stored = (only_evaluates ? require_stored : find)(plan.shared, plan.name)};
  if (!order.stored.empty()) check_is_ours(order.stored.front().spec);
  if (!order.stored.empty() && order.stored.front().spec.sweep != plan.name) {
    throw UsageError(fmt::format("'{}' is one run of the sweep '{}'; give that as --name",
                                 plan.name, order.stored.front().spec.sweep));
  }
  if (!order.stored.empty() && !order.shared.size) {
    order.shared.size = name_of(order.stored.front().spec.settings.size);
  }
  if (!plan.answers_from.empty()) {
    order.sources = require_stored(plan.shared, plan.answers_from);
    // That is the full size on a card, and the way to it without one.
    if (!order.shared.size && order.sources.front().spec.settings.size == Size::full) {
      order.shared.size = name_of(Size::probed);
    }
    order.shared = as_prompted(order.shared, order.sources.front().spec.settings);
    order.specs = specs_for_judging_again(order.sources, plan.name);
    order.problems = stored_problems(order.sources.front(), plan.problems);
  } else if (only_evaluates) {
    for (const Run& run : order.stored) order.specs.push_back(run.spec);
    order.problems = problems_to_evaluate(plan, order.stored.front());
  } else {
    order.specs = planned_specs(plan);
    order.problems = catalog_of(plan.shared).select(plan.problems);
  }
  if (plan.stages == Stages::generate_only) order.shared.device = "virtual";
  if (!order.stored.empty()) {
    check_same_language(order);
    order.shared = as_resumed(order.shared, order.stored.front().spec, only_evaluates);
  }
  check_language(order.shared, order.problems.front().language());
  return order;
}

GpuSpec gpu_for_prompts(const Order& order, const DeviceInfo& device) {
  const std::string name = order.stored.empty() ? "" : gpu_of_prompts(order.stored.front().spec);
  if (name.empty()) return device.gpu;
  const GpuSpec gpu = load_gpu_spec(name);
  if (gpu.compute_capability != device.gpu.compute_capability) {
    warn(fmt::format("the prompts name the {}, but the device is {}", name, device.gpu.name));
  }
  return gpu;
}

std::vector<Run> runs_of(const Order& order) {
  std::vector<Run> runs;
  for (const RunSpec& spec : order.specs) {
    const auto stored =
        std::ranges::find(order.stored, spec.name, [](const Run& run) { return run.spec.name; });
    runs.push_back({stored == order.stored.end() ? 0 : stored->id, spec});
  }
  return runs;
}

void open_runs(const SweepPlan& plan, Order& order, Store& store, Sweep& sweep) {
  // Another process may have started the sweep meanwhile, with a random seed of its own.
  if (const auto started = store.find_run(order.specs.front().name); started && !plan.shared.seed) {
    for (RunSpec& spec : order.specs) spec.settings.seed = started->spec.settings.seed;
  }
  if (plan.stages != Stages::evaluate_only && plan.share.is_whole()) {
    store.drop_unless_holding_work(plan.name);
  }
  plan.share.on_device(sweep.device);
  sweep.share = plan.share;
  const std::vector<Run> runs = store.open_sweep(order.specs);
  for (auto next = runs.begin(); RunFamily& family : sweep.families) {
    for (Run& run : family.runs) run = *next++;
    family.was_prompted_at_size = was_prompted_at_size(family.runs.front(), store);
  }
  for (std::size_t i = 0; i < order.sources.size(); ++i)
    copy_replies(store, order.sources[i], runs[i]);
}

}  // namespace warpmark
