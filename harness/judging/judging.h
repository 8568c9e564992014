#pragma once

// From the options to judges on real workers.

#include <optional>

#include "harness/judging/devices.h"
#include "harness/judging/judge_pool.h"

namespace warpmark {

struct Judging {
  Conditions conditions;
  // For a JudgePool. They refer to the worker.
  Judges judges;
};

struct Workload {
  // Answers at once on each device.
  std::optional<int> jobs;
  // It needs only the first device of --device that works.
  bool is_one_answer = false;
};

// On the working devices of --device. Throws UsageError.
Judging set_up_judging(const SharedOptions& options, const Worker& worker,
                       const Workload& workload = {});

// The verdict on an answer that is known to be correct, under settings of its own.
Verdict judge_known_answer(const Worker& worker, const DeviceInfo& device);

// Calls work(i, device) for each i below `count`, `jobs` at once on each device. An i always gets
// the same device. Exceptions are as in for_each_in_parallel.
void spread_over(const std::vector<DeviceInfo>& devices, int jobs, std::size_t count,
                 const std::function<void(std::size_t, const DeviceInfo&)>& work);

}  // namespace warpmark
