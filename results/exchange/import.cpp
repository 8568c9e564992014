#include "results/exchange/import.h"

#include <fmt/format.h>

#include "core/problem/python_files.h"
#include "core/support/hash.h"
#include "core/support/text.h"
#include "results/exchange/import_formats.h"
#include "results/exchange/kernelbench_record.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr const char* leaderboard_file = "raw_data.json";

std::optional<fs::path> find_leaderboard(const fs::path& path) {
  if (path.filename() == leaderboard_file) return path;
  for (const char* folder : {"", "assets", "docs/assets"}) {
    std::error_code ignored;
    if (fs::exists(path / folder / leaderboard_file, ignored))
      return path / folder / leaderboard_file;
  }
  return std::nullopt;
}

std::vector<RunFolder> read_level_folders(const fs::path& path, std::optional<int> chosen_level) {
  std::map<int, fs::path> paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path, ignored)) {
    const auto level = level_of_folder(entry.path());
    if (level && chosen_level.value_or(*level) == level && is_run_folder(entry.path())) {
      paths[*level] = entry.path();
    }
  }
  if (paths.empty()) {
    throw UsageError(
        fmt::format("{} is not a KernelBench run: it has no {} and no "
                    "level_<L>_problem_<P>_sample_<S>_kernel.py",
                    path.string(), run_files::results));
  }
  std::vector<RunFolder> folders;
  folders.reserve(paths.size());
  for (const auto& [level, folder] : paths) {
    folders.push_back(read_run_folder(folder / run_files::results, level));
  }
  return folders;
}

Import read_any_format(const fs::path& path, ImportOptions options) {
  const auto name_by_default = [&](const std::string& name) {
    if (options.name.empty()) options.name = name;
  };
  const auto import_results = [&](const fs::path& results) {
    std::vector<RunFolder> folders;
    folders.push_back(read_run_folder(results, options.level));
    return import_run_folders(std::move(folders), options);
  };
  if (const auto raw_data = find_leaderboard(path)) {
    name_by_default("leaderboard");
    return import_leaderboard(*raw_data, options);
  }
  if (!fs::is_directory(path)) {
    // eval_results_hidden.json in the folder `trial` is the run `trial_hidden`.
    name_by_default(path.parent_path().filename().string() +
                    replace_all(path.stem().string(), "eval_results", ""));
    return import_results(path);
  }
  name_by_default(path.filename());
  if (!is_run_folder(path)) {
    return import_run_folders(read_level_folders(path, options.level), options);
  }
  return import_results(path / run_files::results);
}

void count(const AttemptWrite& write, ImportCounts& counts) {
  if (const auto* reply = std::get_if<StoredReply>(&write.content)) {
    counts.answers += reply->given_answer.value_or("").empty() ? 0 : 1;
    return;
  }
  const auto& judgement = std::get<Judgement>(write.content);
  const Status status = judgement.verdict.status;
  ++counts.statuses[status];
  counts.correct_without_speedup += status == Status::correct && !judgement.verdict.timing ? 1 : 0;
  const bool needs_code = status != Status::no_answer && !is_retried(status);
  counts.verdicts_without_code += needs_code && !judgement.answer ? 1 : 0;
}

// Gives the digest by which a second import of the same files is known.
std::string check_and_count(const ImportedRun& run, ImportCounts& counts) {
  const RunSpec& spec = run.spec;
  std::string digests =
      sha256(dump_json({spec.model, spec.generation, spec.settings, spec.prompt.name}));
  for (const RunProblem& problem : spec.problems)
    digests += hash_parts({problem.id, problem.source});
  run.for_each_attempt([&](const AttemptWrite& write) {
    count(write, counts);
    digests += fmt::format("{} {}", write.key.problem_id, write.key.sample);
    if (const auto* reply = std::get_if<StoredReply>(&write.content)) {
      digests += hash_parts({reply->prompt, reply->text, reply->given_answer.value_or("")});
    } else {
      const auto& judgement = std::get<Judgement>(write.content);
      digests += hash_parts(
          {judgement.record,
           dump_json(judgement.verdict.timing ? judgement.verdict.timing->reference_us() : 0)});
    }
  });
  return sha256(digests);
}

void note_gaps(const RunSpec& spec, const ImportCounts& counts, std::vector<std::string>& notes) {
  if (counts.correct_without_speedup > 0) {
    notes.push_back(
        fmt::format("Correct answers without a speedup: {}. Those that were timed need "
                    "--baseline-times from {}.",
                    counts.correct_without_speedup, spec.device_info.gpu.name));
  }
  if (counts.verdicts_without_code > 0) {
    notes.push_back(fmt::format("Verdicts whose kernel file is missing or empty: {}.",
                                counts.verdicts_without_code));
  }
}

}  // namespace

RunSpec imported_spec(const std::string& name, const std::string& format,
                      const std::string& hardware) {
  const std::string gpu = hardware.empty() ? "an unknown GPU" : hardware;
  const bool is_v0 = format == "kernelbench-v0" || format == "leaderboard";
  return {.name = name,
          .model = "unknown",
          .settings = {.device = "cuda:0",
                       .gpu = gpu,
                       .size = Size::full,
                       .protocol = is_v0 ? Protocol::kernelbench_v0 : Protocol::kernelbench},
          .device_info = {"cuda:0", {.name = gpu}},
          .sweep = name,
          .origin = Origin{.format = format}};
}

void visit_sample(const AttemptKey& key, const RecordedSample& sample, const DeviceInfo& device,
                  std::optional<double> reference_ms, const AttemptVisitor& visit) {
  const std::string answer = trim(sample.kernel.value_or("")).empty() ? "" : *sample.kernel;
  std::optional<Judgement> judgement;
  if (const auto& record = sample.record) {
    judgement = {.answer = answer.empty() ? std::nullopt : std::optional(answer),
                 .verdict = verdict_of_record(*record, reference_ms),
                 .device_info = device,
                 .record = dump_json(*record)};
    if (const std::string hardware = hardware_of(*record); !hardware.empty()) {
      judgement->device_info.gpu.name = hardware;
    }
    // The kernel was generated later, and KernelBench does not return to a sample with a result.
    if (judgement->verdict.status == Status::no_answer && !answer.empty() &&
        !is_own_record(*record)) {
      judgement.reset();
    }
  }
  if (!judgement || judgement->verdict.status != Status::provider_error) {
    visit({key, StoredReply{.prompt = sample.prompt,
                            .text = sample.reply.empty() ? answer : sample.reply,
                            .given_answer = answer}});
  }
  if (judgement) visit({key, std::move(*judgement)});
}

Import read_import(const fs::path& given_path, const ImportOptions& options) {
  std::error_code error;
  const fs::path path = fs::canonical(given_path, error);
  if (error) {
    throw UsageError(fmt::format("cannot read {}: {}", given_path.string(), error.message()));
  }
  Import import = read_any_format(path, options);
  for (ImportedRun& run : import.runs) {
    Origin& origin = run.spec.origin.value();
    origin.path = path;
    origin.digest = check_and_count(run, import.counts.emplace_back());
    if (origin.format != "leaderboard") note_gaps(run.spec, import.counts.back(), import.notes);
  }
  return import;
}

}  // namespace warpmark
