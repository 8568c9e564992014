#include "results/exchange/run_folder.h"

#include <fmt/ranges.h>

#include <regex>
#include <set>

#include "core/support/files.h"
#include "core/support/text.h"
#include "results/exchange/kernelbench_record.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Of a level, problem or sample. Beyond it, the number means something else.
constexpr int max_number = 99'999;

struct SampleFile {
  SamplePlace place;
  std::string ending;
  std::string name;
};

std::vector<SampleFile> sample_files_in(const fs::path& folder) {
  static const std::regex pattern(
      R"(level_(\d{1,5})_problem_(\d{1,5})_sample_(\d{1,5})_)"
      R"((kernel\.py|kernel\.cu|prompt\.txt|response\.txt|raw_response\.txt|raw\.txt))");
  std::vector<SampleFile> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (std::smatch parts; std::regex_match(name, parts, pattern)) {
      files.push_back(
          {{std::stoi(parts[1]), std::stoi(parts[2]), std::stoi(parts[3])}, parts[4], name});
    }
  }
  if (error) throw UsageError(fmt::format("cannot read {}: {}", folder.string(), error.message()));
  std::ranges::sort(files, {}, &SampleFile::name);
  return files;
}

void add_sample_file(const SampleFile& file, RunFolder& folder) {
  const fs::path path = folder.path / file.name;
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
    throw UsageError(fmt::format("{} is not a file", path.string()));
  }
  SampleSources& sample = folder.samples[file.place];
  if (!file.ending.starts_with("kernel")) {
    (file.ending == "prompt.txt" ? sample.prompt_file : sample.reply_file) = file.name;
  } else if (!sample.kernel_file.empty()) {
    throw UsageError(fmt::format("{} is the second kernel of its sample", path.string()));
  } else {
    sample.kernel_file = file.name;
  }
}

int checked_number(const Json& value, std::string_view what) {
  std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
  // As a table of pandas writes a whole number.
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  const auto number = parse_integer(text);
  if (number && *number >= 0 && *number <= max_number) return static_cast<int>(*number);
  throw UsageError(
      fmt::format("{} is not the number of a {}", truncate_text(dump_json(value), 40), what));
}

// Each record is left out, and its offsets stand in its place as a binary value, which no file has.
Json outline_of(const PythonJson& results) {
  int depth_of_records = 1;
  std::size_t begin = 0;
  return results.parse([&](int depth, Json::parse_event_t event, Json& parsed, std::size_t offset) {
    if (depth == 1 && event == Json::parse_event_t::key) depth_of_records = 1;
    if (depth == 1 && event == Json::parse_event_t::array_start) depth_of_records = 2;
    if (depth != depth_of_records) return;
    if (event == Json::parse_event_t::object_start) begin = offset - 1;
    if (event == Json::parse_event_t::object_end)
      parsed = Json::binary(Json::to_msgpack({begin, offset}));
  });
}

void add_record(RunFolder& folder, SamplePlace place, const Json& outlined) {
  if (!outlined.is_binary()) {
    throw UsageError(fmt::format("problem {} has {} for a result", place.problem,
                                 truncate_text(dump_json(outlined), 40)));
  }
  const std::pair<std::size_t, std::size_t> offsets = Json::from_msgpack(outlined.get_binary());
  const Json record = folder.results.part(offsets.first, offsets.second);
  if (record.contains("sample_id")) place.sample = checked_number(record["sample_id"], "sample");
  auto& slot = folder.samples[place].record;
  if (slot) {
    throw UsageError(
        fmt::format("sample {} of problem {} has two results", place.sample, place.problem));
  }
  slot = offsets;
  ++folder.records_by_hardware[hardware_of(record)];
}

// A problem maps to a list on main and to one entry in v0. Verified keys by problem and sample.
void add_records(RunFolder& folder, const Json& results, int level) {
  if (!results.is_object()) throw UsageError("it is not an object with a key for each problem");
  for (const auto& item : results.items()) {
    const std::size_t underscore = item.key().find('_');
    SamplePlace place{level, checked_number(item.key().substr(0, underscore), "problem")};
    if (underscore != std::string::npos) {
      folder.format = "kernelbench-verified";
      place.sample = checked_number(item.key().substr(underscore + 1), "sample");
    } else if (!item.value().is_array()) {
      folder.format = "kernelbench-v0";
    }
    if (!item.value().is_array()) {
      add_record(folder, place, item.value());
      continue;
    }
    for (const Json& record : item.value()) add_record(folder, place, record);
  }
}

// The results name no level, so the other files must.
int level_of_results(const RunFolder& folder, std::optional<int> chosen) {
  if (chosen) return *chosen;
  std::set<int> levels;
  for (const auto& [place, sample] : folder.samples) levels.insert(place.level);
  if (folder.whole_level) levels.insert(*folder.whole_level);
  if (levels.size() == 1) return *levels.begin();
  throw UsageError(fmt::format(
      "{} does not say which level it is of, and the folder has kernels of {}; give --level",
      folder.results_path.string(),
      levels.empty() ? "none" : fmt::format("levels {}", fmt::join(levels, ", "))));
}

// A problem that was asked for and left no file counts all the same.
void add_asked_problems(RunFolder& folder, std::optional<int> chosen_level) {
  const Json& generation = folder.generation;
  if (generation.value("level", Json()).is_null()) return;
  const int level = checked_number(generation["level"], "level");
  if (chosen_level && level != chosen_level) return;
  const Json ids = generation.value("problem_ids", Json());
  const Json subset = generation.value("subset", Json());
  if (ids.is_array()) {
    for (const Json& id : ids) folder.samples[{level, checked_number(id, "problem")}];
  } else if (subset.is_array() && subset.size() == 2 && !subset[0].is_null() &&
             !subset[1].is_null()) {
    const int last = checked_number(subset[1], "problem");
    for (int id = checked_number(subset[0], "problem"); id <= last; ++id)
      folder.samples[{level, id}];
  } else if (ids.is_null() && subset == Json::array({nullptr, nullptr})) {
    folder.whole_level = level;
  }
}

}  // namespace

std::string sample_file_name(const SamplePlace& place, std::string_view ending) {
  return fmt::format("level_{}_problem_{}_sample_{}_{}", place.level, place.problem, place.sample,
                     ending);
}

RecordedSample RunFolder::read_sample(const SamplePlace& place) const {
  const auto found = samples.find(place);
  if (found == samples.end()) return {};
  const SampleSources& sources = found->second;
  RecordedSample sample;
  if (!sources.kernel_file.empty()) sample.kernel = read_user_text(path / sources.kernel_file);
  if (!sources.prompt_file.empty()) sample.prompt = read_user_text(path / sources.prompt_file);
  if (!sources.reply_file.empty()) sample.reply = read_user_text(path / sources.reply_file);
  if (sources.record) sample.record = results.part(sources.record->first, sources.record->second);
  return sample;
}

bool is_run_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_directory(folder, ignored) &&
         (fs::exists(folder / run_files::results, ignored) || !sample_files_in(folder).empty());
}

RunFolder read_run_folder(const fs::path& results_path, std::optional<int> level) {
  RunFolder folder{.path = results_path.parent_path(), .results_path = results_path};
  std::set<Language> languages;
  for (const SampleFile& file : sample_files_in(folder.path)) {
    if (level && file.place.level != level) continue;
    add_sample_file(file, folder);
    if (file.ending.starts_with("kernel")) languages.insert(language_of(file.name));
  }
  if (languages.size() > 1) {
    throw UsageError(fmt::format("{} has kernels in both Python and CUDA", folder.path.string()));
  }
  if (!languages.empty()) folder.language = *languages.begin();

  if (const fs::path path = folder.path / run_files::generation; fs::exists(path)) {
    folder.generation = read_flat_yaml(path);
    try {
      add_asked_problems(folder, level);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", path.string(), error.what()));
    }
  }
  if (fs::exists(results_path)) {
    folder.results = PythonJson(results_path);
    const Json results = outline_of(folder.results);
    const int results_level = results.empty() ? 0 : level_of_results(folder, level);
    try {
      add_records(folder, results, results_level);
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("{} is not KernelBench's results: {}", results_path.string(), error.what()));
    }
  }
  if (const fs::path path = folder.path / run_files::settings; fs::exists(path)) {
    folder.settings = read_python_json(path);
    folder.format = "warpmark";
  }
  return folder;
}

}  // namespace warpmark
