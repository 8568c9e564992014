#pragma once

// Runs that KernelBench judged, read whole into memory, so that a fault leaves nothing half stored.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "results/attempt.h"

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

struct Import {
  // Of one sweep.
  std::vector<ImportedRun> runs;
  // What was assumed or is missing, as sentences.
  std::vector<std::string> notes;
};

// `path` is a run folder or a file of results in one, a folder of such folders named level<L>, or
// the leaderboard's raw_data.json or a folder with it. Throws UsageError.
Import read_import(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace warpmark
