// KernelBench's leaderboard lists the correct answers of several models, each with its times.

#include <fmt/format.h>

#include <regex>
#include <set>

#include "core/support/files.h"
#include "results/exchange/import_formats.h"
#include "results/exchange/kernelbench_record.h"
#include "results/exchange/python_data.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// The file does not name it; the paper does.
constexpr const char* hardware = "NVIDIA L40S";

using Place = std::pair<int, int>;

struct ListedAnswer {
  RecordedSample sample;
  std::optional<double> reference_ms;
};

struct ListedModel {
  std::string full_name;
  std::map<Place, std::vector<ListedAnswer>> answers;
};

std::map<Place, RunProblem> read_problems(const fs::path& folder) {
  static const std::regex pattern(R"(l(\d{1,5})_p(\d{1,5})\.py)");
  std::map<Place, RunProblem> problems;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (std::smatch parts; std::regex_match(name, parts, pattern)) {
      const Place place{std::stoi(parts[1]), std::stoi(parts[2])};
      problems[place] = {.id = fmt::format("{}/{}", place.first, place.second),
                         .level = place.first,
                         .name = entry.path().stem(),
                         .source = read_user_text(entry.path()),
                         .language = Language::python};
    }
  }
  if (error) {
    throw UsageError(fmt::format("cannot read the leaderboard's problems in {}: {}",
                                 folder.string(), error.message()));
  }
  return problems;
}

// With a record such as a run folder would have, so that an export is the same for both.
ListedAnswer answer_of(Json entry, Baseline baseline) {
  ListedAnswer answer{.sample = {.kernel = entry.at("code").get<std::string>()},
                      .reference_ms = milliseconds_in(entry, baseline == Baseline::eager
                                                                 ? "baseline_torch_time"
                                                                 : "baseline_torch_compile_time")};
  entry.erase("code");
  entry["hardware"] = hardware;
  answer.sample.record = Json{{"compiled", true},
                              {"correctness", true},
                              {"metadata", entry},
                              {"runtime", milliseconds_in(entry, "kernel_eval_time").value_or(-1)},
                              {"runtime_stats", Json::object()}};
  return answer;
}

// By the name under which it is shown.
std::map<std::string, ListedModel> read_models(const fs::path& raw_data,
                                               const std::map<Place, RunProblem>& problems,
                                               const ImportOptions& options) {
  const Json entries = read_python_json(raw_data);
  if (!entries.is_array()) {
    throw UsageError(fmt::format("{} is not the leaderboard's list of answers", raw_data.string()));
  }
  std::map<std::string, ListedModel> models;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    try {
      const Json& entry = entries[index];
      // Its problem ids start at 0, unlike the names of its files.
      const Place place{entry.at("level").get<int>(),
                        entry.at("problem_id").get<std::uint16_t>() + 1};
      if (options.level && place.first != options.level) continue;
      if (!problems.contains(place)) {
        throw UsageError(fmt::format("there is no problems/l{}_p{}.py", place.first, place.second));
      }
      const std::string full_name = entry.at("model");
      ListedModel& model = models[entry.value("display_name", full_name)];
      model.full_name = full_name;
      model.answers[place].push_back(answer_of(entry, options.baseline.value_or(Baseline::eager)));
    } catch (const std::exception& error) {
      throw UsageError(fmt::format("{}, entry {}: {}", raw_data.string(), index + 1, error.what()));
    }
  }
  if (models.empty()) throw UsageError(fmt::format("{} lists no such answers", raw_data.string()));
  return models;
}

}  // namespace

Import import_leaderboard(const fs::path& raw_data, const ImportOptions& options) {
  if (!options.baseline_times.empty()) {
    throw UsageError("the leaderboard has its own baseline times; drop --baseline-times");
  }
  auto problems = read_problems(raw_data.parent_path() / "problems");
  const auto models = read_models(raw_data, problems, options);

  RunSpec common = imported_spec(options.name, "leaderboard", hardware);
  common.settings.protocol = options.protocol.value_or(common.settings.protocol);
  common.settings.precision = options.precision.value_or(common.settings.precision);
  common.settings.baseline = options.baseline.value_or(common.settings.baseline);
  std::set<int> levels;
  for (const auto& [label, model] : models) {
    for (const auto& [place, answers] : model.answers) {
      levels.insert(place.first);
      common.samples = std::max(common.samples, static_cast<int>(answers.size()));
    }
  }
  std::erase_if(problems,
                [&](const auto& problem) { return !levels.contains(problem.first.first); });
  for (const auto& [place, problem] : problems) common.problems.push_back(problem);

  Import import{.notes = {"The leaderboard lists only correct answers, so every other attempt is "
                          "a no_answer."}};
  for (const auto& [label, model] : models) {
    ImportedRun& run = import.runs.emplace_back(ImportedRun{common});
    if (models.size() > 1) run.spec.name += '/' + label;
    run.spec.model = model.full_name;
    run.for_each_attempt = [common, answers = model.answers](const AttemptVisitor& visit) {
      const ListedAnswer unlisted{.sample = {.record = record_of_missing_answer()}};
      for (const RunProblem& problem : common.problems) {
        const auto listed = answers.find({problem.level, problem.number()});
        for (int number = 0; number < common.samples; ++number) {
          const bool is_listed = listed != answers.end() && number < std::ssize(listed->second);
          const ListedAnswer& answer = is_listed ? listed->second[number] : unlisted;
          visit_sample({.problem_id = problem.id, .sample = number}, answer.sample,
                       common.device_info, answer.reference_ms, visit);
        }
      }
    };
  }
  return import;
}

}  // namespace warpmark
