#include "harness/commands/score.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/arguments/run_names.h"

namespace warpmark {
namespace {

// A run with too few samples only goes without that k, unless no run has enough.
void check_ks(const std::vector<int>& ks, const std::vector<Run>& runs) {
  if (ks.empty() || runs.empty()) return;
  int most_samples = 0;
  for (const Run& run : runs) most_samples = std::max(most_samples, run.spec.samples);
  if (const int k = std::ranges::max(ks); k > most_samples) {
    throw UsageError(fmt::format(
        "--k {0} needs {0} samples of each problem, and the most here is {1}", k, most_samples));
  }
}

}  // namespace

ExitCode score_command(const SharedOptions& shared, const ScoreOptions& options) {
  const Store store(shared.database, Store::Access::read_only);
  const std::vector<Run> runs = named_runs(shared, store, options.names);
  check_ks(options.ks, runs);
  print_scores(shared, store, runs, {}, options.thresholds, options.ks);
  return ExitCode::done;
}

}  // namespace warpmark
