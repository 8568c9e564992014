#pragma once

// Runs that KernelBench judged, read twice: once here, to check them, and once as they are stored.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/records/attempt.h"

namespace warpmark {

// What the files do not say, or say wrongly.
struct ImportOptions {
  // Empty for the folder's own.
  std::string name;
  // The checkout with the problems; empty for the one that the folder lies in.
  std::filesystem::path kernelbench;
  std::filesystem::path baseline_times;
  std::optional<int> level;
  std::optional<Protocol> protocol;
  std::optional<Precision> precision;
  std::optional<Baseline> baseline;
};

struct ImportCounts {
  std::int64_t answers = 0;
  std::map<Status, std::int64_t> statuses;
  std::int64_t correct_without_speedup = 0;
  std::int64_t verdicts_without_code = 0;
};

struct Import {
  // Of one sweep.
  std::vector<ImportedRun> runs;
  // What was assumed or is missing, as sentences.
  std::vector<std::string> notes;
  // Of each run.
  std::vector<ImportCounts> counts;
};

// `path` is a run folder or a file of results in one, a folder of such folders named level<L>, or
// the leaderboard's raw_data.json or a folder with it. Throws UsageError.
Import read_import(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace warpmark
