#include <fmt/ranges.h>

#include <set>

#include "core/support/errors.h"
#include "results/merge/merge_parts.h"
#include "results/store/run_rows.h"

namespace warpmark {
namespace {

using sqlite::Connection;

std::set<std::string> names_of(const std::vector<Run>& runs) {
  std::set<std::string> names;
  for (const Run& run : runs) names.insert(run.spec.name);
  return names;
}

void check_names(Connection& target, const std::vector<Run>& sweep) {
  const std::string& name = sweep.front().spec.sweep_name();
  std::set<std::string> names = names_of(sweep);
  if (const auto stored = names_of(load_sweep(target, name)); !stored.empty() && stored != names) {
    throw UsageError(fmt::format("its sweep '{}' has the runs {}, and the other one has {}", name,
                                 fmt::join(names, ", "), fmt::join(stored, ", ")));
  }
  names.insert(name);
  for (const std::string& each : names) {
    if (const auto owner = other_sweep_named(target, each, name)) {
      throw UsageError(fmt::format("the name '{}' is taken by the sweep '{}'", each, *owner));
    }
  }
}

std::vector<std::string> differences(const RunSpec& ours, const RunSpec& theirs) {
  std::vector<std::string> found = resume_conflicts(ours, theirs);
  const auto prompted_gpu = [](const RunSpec& spec) {
    return spec.prompted_gpu.empty() ? spec.device_info.gpu.name : spec.prompted_gpu;
  };
  if (found.empty() && prompted_gpu(ours) != prompted_gpu(theirs)) {
    found.push_back(fmt::format("the GPU in the prompts was {}, now {}", prompted_gpu(ours),
                                prompted_gpu(theirs)));
  }
  if (ours.origin.has_value() != theirs.origin.has_value()) {
    found.emplace_back("only one of them was imported");
  } else if (ours.origin && theirs.origin && ours.origin->digest != theirs.origin->digest) {
    found.emplace_back("they were imported from different files");
  }
  return found;
}

void join_run(const Merging& merging, const Run& ours, const Run& theirs) {
  RunSpec wanted = theirs.spec;
  if (lacks_answers_from(merging.target, ours) || lacks_answers_from(merging.source, theirs)) {
    wanted.answers_from = ours.spec.answers_from;
  }
  if (const auto found = differences(ours.spec, wanted); !found.empty()) {
    throw UsageError(fmt::format("its run '{}' was started differently ({})", wanted.name,
                                 fmt::join(found, "; ")));
  }
  wanted = theirs.spec;
  // They may have been corrected since the source was cut from the target.
  if (ours.spec.prices) wanted.prices = ours.spec.prices;
  update_run(merging.target, ours, wanted);
  merging.target.run(
      "UPDATE runs SET created_at = min(created_at, ?), prompted_gpu = max(prompted_gpu, ?), "
      "lost_cost = max(lost_cost, ?) WHERE id = ?",
      theirs.created_at, theirs.spec.prompted_gpu, theirs.lost_cost, ours.id);
}

std::int64_t add_run(const Merging& merging, const Run& run) {
  const std::int64_t id = insert_run(merging.target, run.spec);
  merging.target.run(
      "UPDATE runs SET created_at = ?, answers_from = CASE WHEN NOT ? THEN answers_from END, "
      "lost_cost = ? WHERE id = ?",
      run.created_at, lacks_answers_from(merging.source, run), run.lost_cost, id);
  ++merging.counts.runs;
  return id;
}

}  // namespace

std::vector<std::int64_t> merge_runs(const Merging& merging, const std::vector<Run>& sweep) {
  check_names(merging.target, sweep);
  std::vector<std::int64_t> ids;
  for (const Run& theirs : sweep) {
    const std::optional<Run> ours = load_run(merging.target, theirs.spec.name);
    if (ours) join_run(merging, *ours, theirs);
    ids.push_back(ours ? ours->id : add_run(merging, theirs));
  }
  return ids;
}

}  // namespace warpmark
