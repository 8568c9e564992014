#pragma once

// The steps of a merge, inside the target's transaction.

#include "results/merge/merge.h"
#include "results/records/attempt.h"
#include "results/store/sqlite.h"

namespace warpmark {

struct Merging {
  sqlite::Connection& source;
  sqlite::Connection& target;
  // Added to.
  MergeCounts& counts;
};

// Makes the target have the runs of one sweep of the source, and gives their ids there, in order.
// Throws UsageError naming what differs from the runs that it has under these names.
std::vector<std::int64_t> merge_runs(const Merging& merging, const std::vector<Run>& sweep);

// Merges all the turns of the sample that `from` names, or none: then it says how the two differ.
std::optional<std::string> merge_trajectory(const Merging& merging, const AttemptKey& from,
                                            std::int64_t target_run_id);

}  // namespace warpmark
