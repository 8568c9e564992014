#pragma once

#include <string>
#include <vector>

#include "harness/commands/commands.h"
#include "results/score/score.h"
#include "results/store/store.h"

namespace warpmark {

struct ScoreOptions {
  // Of runs or sweeps. None means every run.
  std::vector<std::string> names;
  std::vector<double> thresholds = default_thresholds();
  // None means the usual ones, up to each run's samples.
  std::vector<int> ks;
};

ExitCode score_command(const SharedOptions& shared, const ScoreOptions& options);

}  // namespace warpmark
