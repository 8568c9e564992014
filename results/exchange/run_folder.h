#pragma once

// The files of a KernelBench run folder: their names, and what they hold before it is interpreted.

#include <compare>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/problem/language.h"
#include "core/support/json.h"
#include "results/exchange/python_data.h"

namespace warpmark {

namespace run_files {
inline constexpr const char* results = "eval_results.json";
inline constexpr const char* generation = "generation_config.yaml";
// Only an export has these two: the settings that it was judged under, and its problems' files.
inline constexpr const char* settings = "warpmark.json";
inline constexpr const char* problems = "problems";
}  // namespace run_files

struct SamplePlace {
  int level = 0;
  int problem = 0;
  int sample = 0;

  auto operator<=>(const SamplePlace&) const = default;
};

// "level_1_problem_19_sample_0_" and `ending`.
std::string sample_file_name(const SamplePlace& place, std::string_view ending);

struct RecordedSample {
  std::optional<std::string> kernel;
  std::string prompt;
  std::string reply;
  // Its entry in the results; nothing if it was not judged.
  std::optional<Json> record;
};

// The same in little memory. Each is empty where there is none.
struct SampleSources {
  std::string kernel_file;
  std::string prompt_file;
  std::string reply_file;
  // Its offsets in RunFolder::results.
  std::optional<std::pair<std::size_t, std::size_t>> record;
};

struct RunFolder {
  std::filesystem::path path;
  std::filesystem::path results_path;
  // As Origin has it.
  std::string format = "kernelbench";
  Language language = Language::python;
  PythonJson results;
  // Both are empty objects where the file is missing.
  Json generation = Json::object();
  Json settings = Json::object();
  // With an empty entry for a sample of each problem that `generation` lists.
  std::map<SamplePlace, SampleSources> samples;
  std::map<std::string, int> records_by_hardware;
  // The level of which every problem was asked for, if `generation` says so.
  std::optional<int> whole_level;

  // Empty for a sample that has left no trace. Throws UsageError.
  RecordedSample read_sample(const SamplePlace& place) const;
};

// Whether it has results or kernels of its own.
bool is_run_folder(const std::filesystem::path& folder);

// `results_path` is in the folder, and need not exist. With `level`, other levels' files are left
// out. Throws UsageError.
RunFolder read_run_folder(const std::filesystem::path& results_path, std::optional<int> level);

}  // namespace warpmark
