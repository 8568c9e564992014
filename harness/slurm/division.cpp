#include "harness/slurm/division.h"

#include "harness/sweep/preparation.h"
#include "harness/sweep/sweep_ledger.h"

namespace warpmark::slurm {
namespace {

// Whether a task could get the reply that a step waits for.
bool can_get_reply(const SweepPlan& plan, const ResolvedSweep& resolved, const Store* store,
                   const SweepLedger& ledger, const Step& step) {
  if (resolved.sources.empty()) return plan.stages != Stages::evaluate_only;
  const auto spec =
      std::ranges::find(resolved.specs, ledger.run_of(step).spec.name, &RunSpec::name);
  AttemptKey key = ledger.key_of(step);
  key.run_id = resolved.sources.at(spec - resolved.specs.begin()).id;
  // A new run is stored even if its source has no replies.
  return store == nullptr || store->attempt(key).reply.has_value();
}

}  // namespace

Division::Division(const std::vector<std::string>& problem_ids, int samples, int tasks)
    : samples_(samples), tasks_(tasks) {
  for (const std::string& id : problem_ids) ranks_.emplace(id, std::ssize(ranks_));
}

int Division::task_of(const std::string& problem_id, int sample) const {
  const auto found = ranks_.find(problem_id);
  if (found == ranks_.end()) return -1;
  const std::int64_t rank = found->second;
  const std::int64_t whole_problems = std::ssize(ranks_) / tasks_ * tasks_;
  const std::int64_t place =
      rank < whole_problems ? rank : (rank - whole_problems) * samples_ + sample;
  return static_cast<int>(place % tasks_);
}

std::vector<std::string> problem_ids_of(const ResolvedSweep& resolved) {
  std::vector<std::string> ids;
  ids.reserve(resolved.problems.size());
  for (const ProblemFile& problem : resolved.problems) ids.push_back(problem.id);
  return ids;
}

WorkLeft work_left(const SweepPlan& plan, const ResolvedSweep& resolved, int tasks) {
  std::optional<Store> opened;
  if (!resolved.stored.empty()) opened.emplace(resolved.shared.database, Store::Access::read_only);
  const Store* store = opened ? &*opened : nullptr;
  const Sweep sweep{.problems = resolved.problems,
                    .families = group_into_families(runs_of(resolved)),
                    .judges = Judges()};
  const SweepLedger ledger(sweep, store);
  const int samples = resolved.specs.front().samples;
  const Division division(problem_ids_of(resolved), samples, tasks);

  WorkLeft left;
  const auto count_from = [&](const Step& start) {
    const int task = division.task_of(sweep.problems[start.problem].id, start.sample);
    for (const auto& [step, need] : ledger.due_from(start)) {
      if (need == SweepLedger::Need::verdict ||
          can_get_reply(plan, resolved, store, ledger, step)) {
        left.steps_by_task[task] += ledger.steps_left_from(step);
      } else {
        ++left.waiting_for_reply;
      }
    }
  };
  for (std::uint32_t family = 0; family < sweep.families.size(); ++family) {
    for (std::uint32_t problem = 0; problem < sweep.problems.size(); ++problem) {
      for (int sample = 0; sample < samples; ++sample) count_from({family, 0, problem, sample});
    }
  }
  return left;
}

}  // namespace warpmark::slurm
