#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>

#include "core/json.h"
#include "core/locations.h"
#include "core/text.h"
#include "harness/commands/commands.h"
#include "harness/commands/score.h"
#include "harness/dry_run.h"
#include "harness/parallel.h"
#include "harness/preparation.h"
#include "harness/stored_answers.h"
#include "harness/sweep_lock.h"
#include "harness/sweep_specs.h"

namespace warpmark {
namespace {

void warn(const std::string& message) {
  std::fputs(fmt::format("warpmark: {}\n", printable(message)).c_str(), stderr);
}

void prepare_process() {
  // A file that may not grow then fails like a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // Each request under way has a socket.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1 << 16));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// Without creating the database, so that a mistyped command leaves no file behind.
std::vector<Run> find_stored(const SharedOptions& shared, const std::string& name) {
  if (!std::filesystem::exists(shared.database)) return {};
  return Store(shared.database, Store::Access::read_only).find_runs(name);
}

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

// What the sweep is, before the device is known.
struct Order {
  SharedOptions shared;
  std::vector<RunSpec> specs;
  std::vector<ProblemFile> problems;
  // The sweep as far as it has come.
  std::vector<Run> stored;
  // For --answers-from, one for each spec.
  std::vector<Run> sources;
};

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

Order take_order(const SweepPlan& plan) {
  const bool only_evaluates = plan.stages == Stages::evaluate_only;
  Order order{.shared = plan.shared,
              .stored = (only_evaluates ? require_stored : find_resumable)(plan.shared, plan.name)};
  if (!order.stored.empty()) check_is_ours(order.stored.front().spec);
  if (!order.stored.empty() && order.stored.front().spec.sweep != plan.name) {
    throw UsageError(fmt::format("'{}' is one run of the sweep '{}'; give that as --name",
                                 plan.name, order.stored.front().spec.sweep));
  }
  if (!plan.answers_from.empty()) {
    order.sources = require_stored(plan.shared, plan.answers_from);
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

// The GPU that the first prompts name. One that a sweep was generated for stays.
GpuSpec gpu_for_prompts(const Order& order, const DeviceInfo& device) {
  const std::string name = order.stored.empty() ? "" : gpu_of_prompts(order.stored.front().spec);
  if (name.empty()) return device.gpu;
  const GpuSpec gpu = load_gpu_spec(name);
  if (gpu.compute_capability != device.gpu.compute_capability) {
    warn(fmt::format("the prompts name the {}, but the device is {}", name, device.gpu.name));
  }
  return gpu;
}

Judges judges_on(const Worker& worker, const Conditions& conditions, int jobs) {
  const GpuSpec gpu = conditions.device.gpu;
  const bool is_real = cuda_index(conditions.settings.device).has_value();
  return {.compile =
              [&worker, gpu](const JudgeTask& task) {
                return worker.compile(*task.problem, task.answer, task.settings, gpu);
              },
          .evaluate =
              [&worker, gpu](const JudgeTask& task) {
                return worker.evaluate(*task.problem, task.answer, task.settings, gpu, {},
                                       task.was_prompted_at_size);
              },
          .abandon = [&worker] { worker.abandon(); },
          // Each compiles two halves at once, and the timed calls need two cores to themselves.
          .compilations_at_once = is_real ? std::max(1, usable_cores() / 2 - 1) : 0,
          .evaluations_at_once = jobs};
}

// Until the runs are stored they have the ids of an earlier start, or none.
std::vector<Run> runs_of(const Order& order) {
  std::vector<Run> runs;
  for (const RunSpec& spec : order.specs) {
    const auto stored =
        std::ranges::find(order.stored, spec.name, [](const Run& run) { return run.spec.name; });
    runs.push_back({stored == order.stored.end() ? 0 : stored->id, spec});
  }
  return runs;
}

ExitCode print_dry_run(const Order& order, const Sweep& sweep) {
  std::optional<Store> store;
  if (!order.stored.empty()) store.emplace(order.shared.database, Store::Access::read_only);
  const Json description = describe_dry_run(sweep, store ? &*store : nullptr);
  order.shared.json ? print_json(description) : fmt::print("{}", format_dry_run(description));
  return ExitCode::done;
}

// Files and imported answers were written for a size that is not known.
bool was_prompted_at_size(const Run& run, const Store& store) {
  Run asked = run;
  while (!asked.spec.answers_from.empty()) {
    std::optional<Run> source = store.find_run(asked.spec.answers_from);
    if (!source || source->id >= asked.id) return false;
    asked = std::move(*source);
  }
  const Settings& shown = asked.spec.settings;
  return !asked.spec.origin && !asked.spec.model.starts_with("dir:") &&
         shown.size == run.spec.settings.size && shown.dims == run.spec.settings.dims;
}

SweepEnd run_resumably(const Sweep& sweep, Store& store) {
  try {
    return run_sweep(sweep, store);
  } catch (const sqlite::Error& error) {
    throw std::runtime_error(
        fmt::format("{}; once that is mended, the same command resumes the run", error.what()));
  }
}

ExitCode report(const SweepPlan& plan, const Order& order, const Store& store,
                const SweepEnd& end) {
  const bool only_generates = plan.stages == Stages::generate_only;
  if (only_generates && !order.shared.json) {
    fmt::print("New replies in '{}': {}. Waiting for --evaluate-only: {}.\n", printable(plan.name),
               end.replies_stored, end.waiting_for_verdict);
  } else {
    print_scores(order.shared, store, store.find_runs(plan.name), order.sources);
  }
  std::fflush(stdout);
  if (!end.stop_reason.empty()) {
    warn(fmt::format("{}; {} resumes the run", end.stop_reason,
                     end.is_at_cost_limit ? "a higher limit" : "the same command"));
  } else if (end.waiting_for_reply > 0) {
    warn(fmt::format("attempts without a reply: {}; {}", end.waiting_for_reply,
                     order.sources.empty() ? "generate them, then evaluate again"
                     : order.sources.front().spec.origin
                         ? "the imported run has none for them"
                         : "finish '" + plan.answers_from + "', then run this again"));
  } else {
    return ExitCode::done;
  }
  return ExitCode::incomplete;
}

}  // namespace

ExitCode run_command(const SweepPlan& plan) {
  const bool asks = plan.stages != Stages::evaluate_only && plan.answers_from.empty();
  const bool judges = plan.stages != Stages::generate_only && !plan.is_dry_run;
  if (plan.is_dry_run && !asks) {
    throw UsageError(
        "--dry-run shows what would be asked of a model, and this command asks nothing");
  }
  if (judges) require_sandbox(plan.shared);
  prepare_process();
  Order order = take_order(plan);

  // Before the slow steps, so that a missing key shows at once.
  std::optional<ProviderPool> providers;
  Sweep sweep{.problems = order.problems, .max_cost = plan.max_cost};
  if (asks && !plan.is_dry_run) {
    providers.emplace(plan.env_file, warn);
    for (const PlannedModel& model : plan.models) {
      sweep.models.push_back(
          {providers->make(model.model, model.provider), model.requests_at_once});
    }
  }

  const Worker worker;
  Conditions conditions = resolve_conditions(order.shared, worker);
  if (judges) check_baseline_device(conditions.settings);
  const int jobs = jobs_at_once(plan.jobs, conditions.settings);
  complete_specs(order.specs, order.problems, conditions, plan.stages != Stages::generate_only);
  // A conflict shows now, and not after minutes of preparing.
  if (!order.stored.empty()) {
    Store(order.shared.database, Store::Access::read_only).check_sweep(order.specs);
  }
  const GpuSpec prompted_gpu = gpu_for_prompts(order, conditions.device);
  // Trying the problems first protects what replies cost, and these are paid for already.
  const bool judges_again = !order.specs.front().answers_from.empty();
  if (judges_again) check_dims_of_stored(order.problems, conditions.settings, worker);
  const auto descriptions =
      judges_again ? std::vector<ProblemDescription>()
                   : prepare_problems(order.problems, conditions, worker, judges ? jobs : 0);
  sweep.families = group_into_families(runs_of(order));
  sweep.device = conditions.device;
  if (asks) write_prompts(sweep, plan, descriptions, prompted_gpu);
  if (plan.is_dry_run) return print_dry_run(order, sweep);
  if (!asks) sweep.models.resize(sweep.families.size());
  if (judges) sweep.judges = judges_on(worker, conditions, jobs);
  if (judges && judges_again) sweep.judges = tolerating_faulty_problems(*sweep.judges, worker);

  Store store(order.shared.database);
  const auto lock = lock_sweep(order.shared.database, plan.name, plan.stages);
  // Another process may have started the sweep meanwhile, with a random seed of its own.
  if (const auto started = store.find_run(order.specs.front().name); started && !plan.shared.seed) {
    for (RunSpec& spec : order.specs) spec.settings.seed = started->spec.settings.seed;
  }
  if (plan.stages != Stages::evaluate_only) store.drop_unless_holding_work(plan.name);
  const std::vector<Run> runs = store.open_sweep(order.specs);
  for (auto next = runs.begin(); RunFamily& family : sweep.families) {
    for (Run& run : family.runs) run = *next++;
    family.was_prompted_at_size = was_prompted_at_size(family.runs.front(), store);
  }
  for (std::size_t i = 0; i < order.sources.size(); ++i)
    copy_replies(store, order.sources[i], runs[i]);
  return report(plan, order, store, run_resumably(sweep, store));
}

ExitCode demo_command(const SharedOptions& shared) {
  SweepPlan plan{.name = "demo",
                 .shared = shared,
                 .problems = "1/1,1/19,1/23,1/40,1/47,1/94,1/95,2/1,2/12,2/40,3/1,3/4",
                 .models = {{.model = "dir:" + shared_path("examples/answers").string()}}};
  plan.shared.kernelbench.clear();
  // A new run each time, so that it shows the work and replaces nothing.
  for (int number = 2; !find_stored(shared, plan.name).empty(); ++number) {
    plan.name = fmt::format("demo-{}", number);
  }
  fmt::print(stderr,
             "These are example answers that come with Warpmark: good, slow, wrong and broken on\n"
             "purpose. They are not any model's results. Storing the run '{}' in {}.\n",
             plan.name, shared.database.string());
  return run_command(plan);
}

}  // namespace warpmark
