#pragma once

// KernelBench's results/timing/<hardware>/baseline_time_torch*.json.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/records/run.h"

namespace warpmark {

class BaselineTimes {
 public:
  // Throws UsageError.
  explicit BaselineTimes(const std::filesystem::path& path);

  // By the file's name and not its number, since some numbers have passed to other problems.
  std::optional<double> reference_ms(const RunProblem& problem) const;
  // Empty if the file names none.
  const std::string& hardware() const { return hardware_; }

 private:
  // By level and file name.
  std::map<std::pair<int, std::string>, double> times_ms_;
  std::string hardware_;
};

std::string baseline_file_name(Baseline baseline);

// "19_ReLU.py"
std::string kernelbench_file_name(const RunProblem& problem);

// Those of the checkout that were measured on `hardware`.
std::vector<std::filesystem::path> find_baseline_files(const std::filesystem::path& checkout,
                                                       Baseline baseline,
                                                       const std::string& hardware);

}  // namespace warpmark
