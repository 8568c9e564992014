#pragma once

// What the command line asks of a judge, and what comes back.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/catalog.h"
#include "core/device_info.h"
#include "core/enum_names.h"
#include "core/settings.h"
#include "core/verdict.h"

namespace warpmark {

// The roles of the worker's children.
constexpr const char* judge_role = "judge";
constexpr const char* runner_role = "runner";
// Is sent a card's name, and keeps the driver started for it until the channel closes.
constexpr const char* keeper_role = "keeper";

// Each gives, in order: a DeviceInfo, a ProblemDescription, nothing, a Verdict, an Audit,
// {outputs, drawn}, a Verdict if the answer does not compile, and the Verdict of a probe.
enum class JobKind {
  inspect_device,
  describe,
  try_problem,
  evaluate,
  audit,
  run_reference,
  compile,
  probe
};

template <>
struct EnumNames<JobKind> {
  static constexpr std::string_view noun = "job";
  static constexpr std::array names{"inspect_device", "describe",      "try_problem", "evaluate",
                                    "audit",          "run_reference", "compile",     "probe"};
};

// Sent with one descriptor, the worker's request socket, by which the judge starts runners. The
// reply has `result`, `usage_error`, `machine_fault` or `error`; and `stays` if the judge waits for
// another job. Any number of {is_on_device} come before it, as signs of life.
struct Job {
  JobKind kind = JobKind::inspect_device;
  std::string cache_folder;
  Settings settings;
  ProblemFile problem;
  std::string answer;
  // Known beforehand, so that an answer which does not compile never touches the GPU.
  GpuSpec gpu;
  // Absolute, or empty. What run_reference reads.
  std::string tensors_path;
  // What run_reference writes, the folder where evaluate saves a failure, or the file where a
  // probe writes both sides' steps.
  std::string outputs_path;
  // The judge may keep the device for another job, whose settings differ in the seed at most.
  bool may_stay = false;
};

void to_json(nlohmann::json& json, const Job& job);
void from_json(const nlohmann::json& json, Job& job);

}  // namespace warpmark
