#pragma once

#include <string>
#include <vector>

#include "harness/arguments/options.h"
#include "results/store/store.h"

namespace warpmark {

// The runs of the sweep of that name, or the one run. Throws UsageError if there are none.
std::vector<Run> require_runs(const SharedOptions& shared, const Store& store,
                              const std::string& name);

// Those of each name, once each. No names means every run.
std::vector<Run> named_runs(const SharedOptions& shared, const Store& store,
                            const std::vector<std::string>& names);

}  // namespace warpmark
