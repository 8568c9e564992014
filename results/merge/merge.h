#pragma once

// Joins databases, such as those of a job array's tasks. The sources are left as they are, and
// merging one twice changes nothing.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// Joins databases, and cuts parts out of one. A part holds the whole spec of a run and some of its
// trajectories; a trajectory is all the turns of one sample of one problem.
namespace warpmark {

struct MergeCounts {
  // What the target gained.
  std::int64_t runs = 0;
  std::int64_t replies = 0;
  std::int64_t verdicts = 0;
  // Trajectories that were left out, under OnConflict::keep_target.
  std::int64_t conflicts = 0;

  bool operator==(const MergeCounts&) const = default;
};

// For a trajectory of which two databases hold different replies or final verdicts.
enum class OnConflict { refuse, keep_target };

// Adds the sources to `target`, which is created if need be, in one transaction. The sources are
// never changed, and this process must not have one open: reading it would drop SQLite's locks.
// Throws UsageError, and merges nothing, for a source that cannot be read, a run
// whose spec differs from its namesake's, or a refused conflict.
MergeCounts merge_databases(const std::vector<std::filesystem::path>& sources,
                            const std::filesystem::path& target,
                            OnConflict on_conflict = OnConflict::refuse);

using TrajectoryFilter =
    std::function<bool(const std::string& run, const std::string& problem_id, int sample)>;

// Merges into `shard` the runs of one sweep, with only the trajectories that `takes` accepts. A
// shard that exists keeps what it has. Throws as merge_databases does, and for an unknown sweep.
MergeCounts write_shard(const std::filesystem::path& source, const std::string& sweep,
                        const TrajectoryFilter& takes, const std::filesystem::path& shard);

}  // namespace warpmark
