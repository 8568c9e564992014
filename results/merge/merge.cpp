#include "results/merge/merge.h"

#include <fmt/format.h>

#include <set>

#include "core/support/errors.h"
#include "results/merge/merge_parts.h"
#include "results/store/database_file.h"
#include "results/store/database_snapshot.h"
#include "results/store/run_rows.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;

void merge_attempts(const Merging& merging, const Run& run, std::int64_t target_run_id,
                    const TrajectoryFilter& takes, OnConflict on_conflict) {
  sqlite::Statement row = merging.source.query(
      "SELECT DISTINCT problem_id, sample FROM attempts WHERE run_id = ? ORDER BY 1, 2", run.id);
  while (row.step()) {
    const AttemptKey key{run.id, row.text(0), static_cast<int>(row.integer(1))};
    if (takes && !takes(run.spec.name, key.problem_id, key.sample)) continue;
    const auto conflict = merge_trajectory(merging, key, target_run_id);
    if (!conflict) continue;
    if (on_conflict == OnConflict::refuse) {
      throw UsageError(fmt::format(
          "the two have {} of sample {} of {} in the run '{}' (`warpmark merge --skip-conflicts` "
          "leaves such samples out)",
          *conflict, key.sample, key.problem_id, run.spec.name));
    }
    ++merging.counts.conflicts;
  }
}

void merge_sweep(const Merging& merging, const std::string& name, const TrajectoryFilter& takes,
                 OnConflict on_conflict) {
  const std::vector<Run> sweep = load_sweep(merging.source, name);
  if (sweep.empty()) throw UsageError(fmt::format("it has no sweep '{}'", name));
  const std::vector<std::int64_t> ids = merge_runs(merging, sweep);
  for (std::size_t i = 0; i < sweep.size(); ++i) {
    try {
      merge_attempts(merging, sweep[i], ids[i], takes, on_conflict);
    } catch (const std::invalid_argument& refusal) {
      throw UsageError(fmt::format("in the run '{}', {}", sweep[i].spec.name, refusal.what()));
    }
  }
}

// Calls `fill` with the target, in a transaction.
template <class Fill>
void write_whole(const fs::path& path, Fill fill) {
  Connection target = open_for_writing(path, schema_migrations());
  try {
    sqlite::WriteTransaction transaction(target);
    fill(target);
    transaction.commit();
  } catch (const sqlite::Error& error) {
    throw_unwritten(path, error);
  }
}

// Anything but a failure to write is then the source's fault: a conflict, or a row that was edited.
template <class Merge>
void blaming_source(const fs::path& source, const fs::path& target, Merge merge) {
  try {
    merge();
  } catch (const sqlite::Error&) {
    throw;
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("cannot merge {} into {}: {}; nothing was merged", source.string(),
                                 target.string(), error.what()));
  }
}

}  // namespace

MergeCounts merge_databases(const std::vector<fs::path>& sources, const fs::path& target,
                            OnConflict on_conflict) {
  // Sorted, so that the same sources give the same rows in whatever order they are named.
  std::set<fs::path> others;
  for (const fs::path& source : sources) {
    std::error_code ignored;
    // Before the target is made, so that a mistyped name leaves no empty one behind.
    if (!fs::is_regular_file(source, ignored)) {
      throw UsageError(fmt::format("there is no database at {}", source.string()));
    }
    // As in `merge *.db --db all.db`.
    if (!fs::equivalent(source, target, ignored)) others.insert(source);
  }

  MergeCounts counts;
  write_whole(target, [&](Connection& database) {
    for (const fs::path& source : others) {
      DatabaseSnapshot snapshot(source);
      blaming_source(source, target, [&] {
        sqlite::Statement sweep =
            snapshot.database().query("SELECT sweep FROM runs GROUP BY sweep ORDER BY min(id)");
        while (sweep.step()) {
          merge_sweep({snapshot.database(), database, counts}, sweep.text(0), {}, on_conflict);
        }
      });
    }
  });
  return counts;
}

MergeCounts write_shard(const fs::path& source, const std::string& sweep,
                        const TrajectoryFilter& takes, const fs::path& shard) {
  Connection whole = open_for_reading(source, schema_migrations());
  // All reads then see one moment.
  whole.run("BEGIN");
  MergeCounts counts;
  write_whole(shard, [&](Connection& database) {
    blaming_source(source, shard, [&] {
      merge_sweep({whole, database, counts}, sweep, takes, OnConflict::refuse);
    });
  });
  return counts;
}

}  // namespace warpmark
