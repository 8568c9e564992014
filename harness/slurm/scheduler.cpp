#include "harness/slurm/scheduler.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "core/support/errors.h"
#include "core/support/lists.h"
#include "core/support/text.h"
#include "harness/support/warning.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/processes/process.h"

namespace warpmark::slurm {
namespace {

namespace fs = std::filesystem;

// A busy controller makes its clients wait and try again for up to two minutes.
constexpr double command_timeout_s = 180;
constexpr std::size_t max_output_bytes = 1 << 20;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path find_program(const std::string& name) {
  for (const std::string& folder : split(variable("PATH"), ':')) {
    const fs::path path = fs::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return fs::absolute(path);
  }
  throw UsageError(fmt::format("--slurm needs {}, which is not on the PATH", name));
}

// A user's defaults for squeue and scancel are filters, which could hide the array. Some of those
// for sbatch stand for options that checked_sbatch_option refuses.
std::vector<std::string> environment() {
  std::vector<std::string> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool is_refused =
        is_one_of(text.substr(0, text.find('=')),
                  {"SBATCH_CLUSTERS", "SBATCH_WAIT", "SBATCH_ERROR", "SBATCH_TEST_ONLY"});
    if (!is_refused && !text.starts_with("SQUEUE_") && !text.starts_with("SCANCEL_"))
      kept.emplace_back(text);
  }
  return kept;
}

// Gives the lines of standard output and error.
template <class Failure = std::runtime_error>
std::vector<std::string> call(const std::string& name, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), find_program(name));
  const OutputCapture output;
  Process process(
      {.arguments = arguments, .environment = environment(), .output = output.descriptor()});
  const auto status = process.wait(Deadline::after_seconds(command_timeout_s));
  const std::string printed(trim(output.head(max_output_bytes)));
  if (status && status->succeeded()) return split(printed, '\n');
  throw Failure(fmt::format("{} {}: {}", name, status ? status->describe() : "did not answer",
                            truncate_text(replace_all(printed, "\n", "; "), 600)));
}

std::string own_jobs() { return fmt::format("--user={}", getuid()); }

}  // namespace

void require_slurm() {
  for (const char* name : {"sbatch", "squeue", "scancel"}) find_program(name);
}

std::string submit_array(const std::vector<std::string>& arguments) {
  std::string id;
  for (const std::string& line : call<UsageError>("sbatch", arguments)) {
    if (const std::string number = line.substr(0, line.find(';')); parse_integer(number)) {
      id = number;
    } else if (!line.empty()) {
      warn(line);
    }
  }
  if (id.empty()) throw UsageError("sbatch gave no job id");
  return id;
}

std::vector<QueuedTask> queued_tasks(const std::string& job_name) {
  std::vector<QueuedTask> tasks;
  for (const std::string& line : call("squeue", {"--noheader", "--all", "--array", own_jobs(),
                                                 "--name=" + job_name, "--format=task|%F|%T|%r"})) {
    const std::vector<std::string> fields = split(line, '|');
    if (fields.size() >= 4 && fields[0] == "task") {
      tasks.push_back({fields[1], fields[2], fields[3]});
    }
  }
  return tasks;
}

void cancel_array(const std::string& job_name) {
  call("scancel", {own_jobs(), "--name=" + job_name});
}

void requeue_this_task() {
  // Not SLURM_JOB_ID: for one of the tasks, that also means the whole array.
  call("scontrol",
       {"requeue", variable("SLURM_ARRAY_JOB_ID") + "_" + variable("SLURM_ARRAY_TASK_ID")});
}

}  // namespace warpmark::slurm
