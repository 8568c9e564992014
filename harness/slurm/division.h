#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/sweep/resolved_sweep.h"

namespace warpmark::slurm {

// Gives each sample of each problem to one task, for all runs and turns. A task has to prepare
// each problem that it has a sample of, so only the problems that do not divide evenly are split.
class Division {
 public:
  Division(const std::vector<std::string>& problem_ids, int samples, int tasks);

  // -1 for a problem that the sweep does not have.
  int task_of(const std::string& problem_id, int sample) const;

 private:
  std::map<std::string, std::int64_t> ranks_;
  int samples_;
  int tasks_;
};

std::vector<std::string> problem_ids_of(const ResolvedSweep& resolved);

struct WorkLeft {
  // The most steps that each task has to take, for the tasks that have any.
  std::map<int, std::int64_t> steps_by_task;
  // Turns that no task can go on with, since nothing is asked.
  std::int64_t waiting_for_reply = 0;
};

WorkLeft work_left(const SweepPlan& plan, const ResolvedSweep& resolved, int tasks);

}  // namespace warpmark::slurm
