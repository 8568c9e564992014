#pragma once

// What the command line asks of a judge process, and what comes back. The command line loads
// neither LibTorch nor CUDA, so all that needs them crosses a socket as one of these jobs.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <variant>

#include "core/problem/audit.h"
#include "core/problem/catalog.h"
#include "core/problem/problem_description.h"
#include "core/settings/device_info.h"
#include "core/settings/settings.h"
#include "core/support/enum_names.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// The paths in these are absolute, or empty for none.
namespace task {

// Gives a DeviceInfo.
struct InspectDevice {};
// Gives a ProblemDescription.
struct Describe {};
// Checks that the reference fits the device, runs and is finite. Gives nothing.
struct TryProblem {};
// Gives an Audit.
struct AuditProblem {};
// Gives a FileRun.
struct RunReference {
  std::string tensors_path;
  std::string outputs_path;
};
// Gives a Verdict if the answer does not compile, and otherwise nothing.
struct Compile {};
// Checks the answer's values and times it. Gives a Verdict.
struct Evaluate {
  std::string failure_folder;
};
// Samples the answer's launches, without data. Gives a Verdict.
struct Probe {
  // Gets the work that was counted for both sides.
  std::string steps_file;
};

}  // namespace task

using Task = std::variant<task::InspectDevice, task::Describe, task::TryProblem, task::AuditProblem,
                          task::RunReference, task::Compile, task::Evaluate, task::Probe>;

// Sent with one descriptor, the worker's request socket, by which the judge starts runners.
struct Job {
  Task task;
  Settings settings;
  ProblemFile problem;
  // Known beforehand, so that an answer which does not compile never touches the GPU.
  GpuSpec gpu;
  std::string answer;
  std::string cache_folder;
  // The judge may keep the device for another job, whose settings differ in the seed at most.
  bool may_stay = false;

  template <class... Tasks>
  bool is() const {
    return (std::holds_alternative<Tasks>(task) || ...);
  }
};

using JobResult =
    std::variant<std::monostate, DeviceInfo, ProblemDescription, Audit, FileRun, Verdict>;

// An exception on its way to another process.
struct JobFailure {
  enum class Kind { usage_error, machine_fault, own_error };

  Kind kind = Kind::own_error;
  std::string message;

  // As a UsageError, a MachineFault or a std::runtime_error.
  [[noreturn]] void raise() const;
};

template <>
struct EnumNames<JobFailure::Kind> {
  static constexpr std::string_view noun = "kind of failure";
  static constexpr std::array names{"usage_error", "machine_fault", "own_error"};
};

struct JobDone {
  JobResult result;
  // The judge waits for another job.
  bool stays = false;
};

// Tells a judge that is slow from one that a hung card holds.
struct SignOfLife {
  bool is_on_device = false;
};

// A judge sends any number of signs of life, and then one of the others.
using JobReply = std::variant<JobDone, JobFailure, SignOfLife>;

void to_json(nlohmann::json& json, const Job& job);
void from_json(const nlohmann::json& json, Job& job);
nlohmann::json encode(const JobReply& reply);
// Throws nlohmann::json::exception or UsageError for anything else.
JobReply decode_reply(const nlohmann::json& json);

}  // namespace warpmark
