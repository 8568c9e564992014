#pragma once

// What several commands write on standard output.

#include <vector>

#include "harness/arguments/options.h"
#include "results/score/score.h"
#include "results/store/store.h"

namespace warpmark {

void print_json(const nlohmann::json& json);

// `sources` are not scored, but their verdicts are compared with the runs'. No `ks` means the usual
// ones, up to each run's samples.
void print_scores(const SharedOptions& shared, const Store& store, const std::vector<Run>& runs,
                  const std::vector<Run>& sources = {},
                  const std::vector<double>& thresholds = default_thresholds(),
                  const std::vector<int>& ks = {});

}  // namespace warpmark
