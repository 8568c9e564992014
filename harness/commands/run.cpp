#include <fmt/format.h>

#include "core/locations.h"
#include "core/text.h"
#include "harness/commands/commands.h"
#include "harness/stored_answers.h"
#include "harness/sweep.h"

namespace warpmark {
namespace {

// Without creating the database, so that a mistyped command leaves no file behind.
std::optional<Run> find_stored_run(const SharedOptions& shared, const std::string& name) {
  if (!std::filesystem::exists(shared.database)) return std::nullopt;
  return Store(shared.database).find_run(name);
}

RunSpec make_spec(const RunOptions& options, const Conditions& conditions,
                  const std::vector<ProblemFile>& files) {
  RunSpec spec{.name = options.name,
               .model = options.model,
               .base_url = options.provider.base_url,
               .generation = options.provider.generation,
               .samples = options.samples,
               .settings = conditions.settings,
               .device_info = conditions.device};
  for (const ProblemFile& file : files) {
    spec.problems.push_back({file.id, file.level, file.name, file.source, file.unscored_reason});
  }
  return spec;
}

// Answers specialise on their prompt, so what it stated is the default.
SharedOptions as_prompted(SharedOptions shared, const Settings& prompted) {
  if (!shared.size) shared.size = name_of(prompted.size);
  if (!shared.precision) shared.precision = name_of(prompted.precision);
  std::vector<std::string> dims;
  dims.reserve(prompted.dims.size());
  for (const auto& [name, value] : prompted.dims) dims.push_back(fmt::format("{}={}", name, value));
  shared.dims.insert(shared.dims.begin(), dims.begin(), dims.end());
  return shared;
}

RunOptions as_asked(RunOptions options, const RunSpec& source) {
  options.model = source.model;
  options.samples = source.samples;
  options.provider = {source.base_url, source.generation};
  return options;
}

// `source` is the run whose replies are judged again, if any.
ExitCode sweep_and_score(SharedOptions shared, const RunOptions& options,
                         const std::vector<ProblemFile>& files, const Provider& provider,
                         const std::optional<Run>& source) {
  const auto stored = find_stored_run(shared, options.name);
  if (stored && !shared.seed) shared.seed = stored->spec.settings.seed;

  const Worker worker;
  const Conditions conditions = resolve_conditions(shared, worker);
  const int jobs = jobs_at_once(options.jobs, conditions.settings);
  const RunSpec spec = make_spec(options, conditions, files);
  // A conflict shows now, and not after minutes of preparing.
  if (stored) Store(shared.database).open_run(spec);
  const auto problems =
      prepare_problems(files, conditions.settings, conditions.device.gpu, worker, jobs);

  Store store(shared.database);
  const Run run = store.open_run(spec);
  if (source) copy_replies(store, *source, run);
  const auto stop_reason = run_sweep(
      {run, problems, provider, worker, conditions.device, store, options.concurrency, jobs});

  std::vector<JudgedRun> judged{{run.spec, store.outcomes(run.id)}};
  if (source) judged.push_back({source->spec, store.outcomes(source->id)});
  const RunScore score = score_outcomes(run.spec, judged.front().outcomes);
  print_scores(shared, {score}, find_protocol_gaps(judged));
  if (score.overall.complete()) return ExitCode::done;
  std::fflush(stdout);
  fmt::print(stderr, "warpmark: {}; the same command resumes the run\n",
             printable(stop_reason.value_or(
                 fmt::format("{} attempts are unfinished", score.overall.unfinished()))));
  return ExitCode::incomplete;
}

}  // namespace

ExitCode run_command(const SharedOptions& shared, const RunOptions& options) {
  if (trim(options.name).empty()) throw UsageError("--name must not be empty");
  if (!options.answers_from.empty()) {
    const Run source =
        require_run(shared, Store(shared.database, Store::Access::read_only), options.answers_from);
    return sweep_and_score(
        as_prompted(shared, source.spec.settings), as_asked(options, source.spec),
        stored_problems(source, options.problems), *make_missing_reply_provider(source), source);
  }
  if (options.model.empty() || options.problems.empty()) {
    throw UsageError("run needs --model and --problems, or --answers-from; see --help");
  }
  const std::vector<ProblemFile> files = Catalog::built_in().select(options.problems);
  return sweep_and_score(shared, options, files, *make_provider(options.model, options.provider),
                         std::nullopt);
}

ExitCode demo_command(const SharedOptions& shared) {
  RunOptions options{.name = "demo",
                     .model = "dir:" + shared_path("examples/answers").string(),
                     .problems = "1/1,1/19,1/23,1/40,1/47,1/94,1/95,2/1,2/12,2/40,3/1,3/4"};
  // A new run each time, so that it shows the work and replaces nothing.
  for (int number = 2; find_stored_run(shared, options.name); ++number) {
    options.name = fmt::format("demo-{}", number);
  }
  fmt::print(stderr,
             "These are example answers that come with Warpmark: good, slow, wrong and broken on\n"
             "purpose. They are not any model's results. Storing the run '{}' in {}.\n",
             options.name, shared.database.string());
  return run_command(shared, options);
}

}  // namespace warpmark
