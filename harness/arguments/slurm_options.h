#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/arguments/given_values.h"

namespace warpmark::slurm {

// The [slurm] table of a sweep file. An empty text leaves the choice to the cluster.
struct Options {
  int tasks = 4;
  std::string partition;
  // These are for each task.
  std::optional<int> gpus;
  std::string gpu_type;
  std::optional<int> cpus;
  std::string time_limit;
  // Each is one argument of sbatch.
  std::vector<std::string> extra_arguments;
  std::optional<int> tasks_at_once;
};

// Throws UsageError.
Options options_from(const GivenValues& table);

// The usual spellings of `time` and of an item of `options`. Both throw UsageError.
std::string checked_time_limit(const std::string& item);
std::string checked_sbatch_option(const std::string& item);

}  // namespace warpmark::slurm
