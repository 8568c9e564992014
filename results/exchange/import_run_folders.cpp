#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <set>

#include "core/problem/catalog.h"
#include "core/problem/python_files.h"
#include "results/exchange/baseline_times.h"
#include "results/exchange/import_formats.h"
#include "results/exchange/kernelbench_record.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Samples that left no trace are filled in, so one mistyped number could fill the memory.
constexpr std::size_t max_attempts = 1'000'000;

// The folder that holds KernelBench/ and results/. Empty if there is none.
fs::path find_checkout(const fs::path& run_folder, const ImportOptions& options) {
  if (!options.kernelbench.empty()) {
    const auto levels = find_python_levels(options.kernelbench);
    return levels ? fs::canonical(*levels).parent_path() : options.kernelbench;
  }
  for (fs::path above = run_folder; above.has_relative_path(); above = above.parent_path()) {
    if (find_python_levels(above) == above / "KernelBench") return above;
  }
  return {};
}

Catalog problems_of(const RunFolder& folder, const ImportOptions& options) {
  if (const fs::path own = folder.path / run_files::problems;
      folder.format == "warpmark" && fs::is_directory(own)) {
    return Catalog(own, folder.settings.value("language", folder.language));
  }
  if (folder.language == Language::cpp) return Catalog::built_in();
  if (!options.kernelbench.empty()) return Catalog::kernelbench(options.kernelbench);
  if (const fs::path checkout = find_checkout(folder.path, options); !checkout.empty()) {
    return Catalog::kernelbench(checkout);
  }
  throw UsageError(fmt::format(
      "{} lies in no KernelBench checkout; name the one that it was run with, with --kernelbench",
      folder.path.string()));
}

// In order of their numbers.
std::vector<RunProblem> asked_problems(const RunFolder& folder, const Catalog& catalog) {
  std::set<std::pair<int, int>> unmatched;
  for (const auto& [place, sample] : folder.samples) unmatched.emplace(place.level, place.problem);
  std::vector<RunProblem> problems;
  for (const ProblemFile& file : catalog.problems()) {
    if (unmatched.erase({file.level, file.number}) > 0 || file.level == folder.whole_level) {
      problems.push_back(
          {file.id, file.level, file.name, file.source, file.unscored_reason, file.language()});
    }
  }
  if (!unmatched.empty()) {
    throw UsageError(fmt::format(
        "{} has problem {}/{}, and the checkout does not; name the right one with --kernelbench",
        folder.path.string(), unmatched.begin()->first, unmatched.begin()->second));
  }
  return problems;
}

std::string main_hardware(const std::vector<RunFolder>& folders) {
  std::map<std::string, int> counts;
  for (const RunFolder& folder : folders) {
    for (const auto& [hardware, count] : folder.records_by_hardware) counts[hardware] += count;
  }
  counts.erase("");
  if (counts.empty()) return "";
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

template <class Value>
std::optional<Value> option_in(const Json& generation, const char* key) {
  try {
    return optional_field<Value>(generation, key);
  } catch (const Json::type_error&) {
    throw UsageError(fmt::format("`{}` is {}, not {}", key, dump_json(generation.at(key)),
                                 std::is_arithmetic_v<Value> ? "a number" : "text"));
  }
}

void apply_generation(const Json& generation, RunSpec& spec) {
  const auto text = [&](const char* key) { return option_in<std::string>(generation, key); };
  if (const auto model = text("model_name")) {
    const auto server = text("server_type");
    spec.model = server ? *server + ':' + *model : *model;
  }
  spec.generation.temperature = option_in<double>(generation, "temperature");
  spec.generation.max_tokens = option_in<std::int64_t>(generation, "max_tokens");
  if (generation.value("is_reasoning_model", Json()) == true) {
    spec.generation.reasoning_effort = text("reasoning_effort");
  }
  if (const auto prompt = text("prompt_option")) {
    spec.prompt.name = *prompt;
    std::ranges::replace(spec.prompt.name, '_', '-');
  }
  if (const auto precision = text("precision")) {
    spec.settings.precision = parse_enum<Precision>(*precision);
  }
  spec.samples = std::max(option_in<int>(generation, "num_samples").value_or(1), 1);
}

void apply_exported_settings(const Json& exported, RunSpec& spec) {
  spec.model = exported.at("model");
  spec.generation = exported.at("generation");
  spec.settings = exported.at("settings");
  spec.device_info.device = spec.settings.device;
}

RunSpec spec_of(const std::vector<RunFolder>& folders, const ImportOptions& options) {
  const RunFolder& first = folders.front();
  RunSpec spec = imported_spec(options.name, first.format, main_hardware(folders));
  const char* file = run_files::generation;
  try {
    apply_generation(first.generation, spec);
    file = run_files::settings;
    if (first.format == "warpmark") apply_exported_settings(first.settings, spec);
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("{}: {}", (first.path / file).string(), error.what()));
  }
  for (const RunFolder& folder : folders) {
    std::ranges::move(asked_problems(folder, problems_of(folder, options)),
                      std::back_inserter(spec.problems));
    for (const auto& [place, sample] : folder.samples) {
      spec.samples = std::max(spec.samples, place.sample + 1);
    }
  }
  if (spec.problems.empty()) {
    throw UsageError(fmt::format("{} has no answers or results{}", first.path.string(),
                                 options.level ? " of that level" : ""));
  }
  if (spec.problems.size() * spec.samples > max_attempts) {
    throw UsageError(
        fmt::format("{} would have {} samples of each of {} problems, which is too many",
                    first.path.string(), spec.samples, spec.problems.size()));
  }
  return spec;
}

// Where each answer's reference time comes from: a file that was given, or else the answer's own
// record, or else a file that lies in the folder or in the checkout.
class ReferenceTimes {
 public:
  ReferenceTimes(const RunFolder& folder, const RunSpec& spec, const ImportOptions& options,
                 bool is_recorded_baseline, std::vector<std::string>& notes)
      : is_given_(!options.baseline_times.empty()),
        trusts_records_(is_recorded_baseline && !is_given_) {
    const std::string& hardware = spec.device_info.gpu.name;
    std::vector<fs::path> paths{is_given_
                                    ? options.baseline_times
                                    : folder.path / baseline_file_name(spec.settings.baseline)};
    if (!is_given_ && !fs::exists(paths.front())) {
      const fs::path checkout = find_checkout(folder.path, options);
      paths.clear();
      if (!checkout.empty())
        paths = find_baseline_files(checkout, spec.settings.baseline, hardware);
    }
    if (paths.size() > 1) {
      throw UsageError(
          fmt::format("{} and {} both have baseline times for {}; choose with --baseline-times",
                      paths[0].string(), paths[1].string(), hardware));
    }
    if (paths.empty()) return;
    file_.emplace(paths.front());
    notes.push_back(fmt::format("Baseline times are from {}.", paths.front().string()));
    if (is_given_ && !file_->hardware().empty() && file_->hardware() != hardware) {
      notes.push_back(fmt::format("They were measured on {}, but the answers on {}.",
                                  file_->hardware(), hardware));
    }
  }

  std::optional<double> find(const RunProblem& problem, const Json& record) const {
    if (is_own_record(record) && !trusts_records_) {
      throw UsageError("Warpmark timed it beside its reference, so it takes no other baseline");
    }
    if (trusts_records_) {
      if (const auto recorded_ms = milliseconds_in(record, "ref_runtime")) return recorded_ms;
    }
    if (!file_) return std::nullopt;
    const bool is_same_gpu = file_->hardware().empty() || file_->hardware() == hardware_of(record);
    return is_given_ || is_same_gpu ? file_->reference_ms(problem) : std::nullopt;
  }

 private:
  bool is_given_;
  bool trusts_records_;
  std::optional<BaselineTimes> file_;
};

void visit_problem(const RunSpec& spec, const RunProblem& problem, const RunFolder& folder,
                   const ReferenceTimes& times, const AttemptVisitor& visit) {
  for (int number = 0; number < spec.samples; ++number) {
    RecordedSample sample = folder.read_sample({problem.level, problem.number(), number});
    if (!sample.kernel && !sample.record) {
      // An export leaves out what is pending. KernelBench leaves out a reply without code.
      if (folder.format == "warpmark" && sample.reply.empty()) continue;
      sample.record = record_of_missing_answer();
    }
    try {
      visit_sample({.problem_id = problem.id, .sample = number}, sample, spec.device_info,
                   sample.record ? times.find(problem, *sample.record) : std::nullopt, visit);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}, problem {}, sample {}: {}", folder.results_path.string(),
                                   problem.number(), number, error.what()));
    }
  }
}

}  // namespace

Import import_run_folders(std::vector<RunFolder> folders, const ImportOptions& options) {
  Import import{.runs = {{spec_of(folders, options)}}};
  ImportedRun& run = import.runs.front();
  Settings& settings = run.spec.settings;
  if (!options.protocol && folders.front().format != "warpmark") {
    import.notes.push_back(fmt::format(
        "The files do not say how they were judged, so {} is assumed; --protocol names another.",
        name_of(settings.protocol)));
  }
  const bool is_recorded_baseline =
      options.baseline.value_or(settings.baseline) == settings.baseline;
  settings.protocol = options.protocol.value_or(settings.protocol);
  settings.precision = options.precision.value_or(settings.precision);
  settings.baseline = options.baseline.value_or(settings.baseline);

  const auto levels = std::make_shared<std::vector<std::pair<RunFolder, ReferenceTimes>>>();
  for (RunFolder& folder : folders) {
    ReferenceTimes times(folder, run.spec, options, is_recorded_baseline, import.notes);
    levels->emplace_back(std::move(folder), std::move(times));
  }
  run.for_each_attempt = [levels, spec = run.spec](const AttemptVisitor& visit) {
    for (const auto& [folder, times] : *levels) {
      for (const RunProblem& problem : spec.problems) {
        if (levels->size() == 1 || problem.level == level_of_folder(folder.path)) {
          visit_problem(spec, problem, folder, times, visit);
        }
      }
    }
  };
  return import;
}

}  // namespace warpmark
