#include "harness/arguments/run_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.h"

namespace warpmark {

std::vector<Run> require_runs(const SharedOptions& shared, const Store& store,
                              const std::string& name) {
  if (std::vector<Run> runs = store.find_runs(name); !runs.empty()) return runs;
  std::vector<std::string> names;
  for (const Run& run : store.runs()) names.insert(names.end(), {run.spec.sweep, run.spec.name});
  const std::string hint =
      names.empty() ? "" : fmt::format(" (the nearest is '{}')", nearest_name(name, names));
  throw UsageError(fmt::format("{} has no run named '{}'{}; `warpmark score` shows them all",
                               shared.database.string(), name, hint));
}

std::vector<Run> named_runs(const SharedOptions& shared, const Store& store,
                            const std::vector<std::string>& names) {
  if (names.empty()) return store.runs();
  std::vector<Run> runs;
  for (const std::string& name : names) {
    for (Run& run : require_runs(shared, store, name)) {
      if (std::ranges::count(runs, run.id, &Run::id) == 0) runs.push_back(std::move(run));
    }
  }
  return runs;
}

}  // namespace warpmark
