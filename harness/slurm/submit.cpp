#include "harness/slurm/submit.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/support/files.h"
#include "harness/output/repeat_command.h"
#include "harness/slurm/division.h"
#include "harness/slurm/scheduler.h"
#include "harness/support/warning.h"
#include "results/merge/merge.h"

namespace warpmark::slurm {
namespace {

namespace fs = std::filesystem;

// A device that is set, a stored one, or else what --gpu implies. "auto" if nothing says.
std::string wanted_device(const SweepPlan& plan, const ResolvedSweep& resolved) {
  if (resolved.shared.device != "auto") return resolved.shared.device;
  if (resolved.stored.empty()) return plan.shared.gpu ? "virtual" : "auto";
  const RunSpec& stored = resolved.stored.front().spec;
  return stored.has_device && stored.settings.device.starts_with("virtual") ? "virtual" : "auto";
}

// The sweep, and before it those that its answers come from.
std::vector<std::string> sweeps_to_copy(const SweepPlan& plan, const ResolvedSweep& resolved) {
  std::vector<std::string> sweeps;
  if (!resolved.stored.empty()) sweeps.push_back(plan.name);
  for (std::string source = resolved.specs.front().answers_from; !source.empty();) {
    const std::vector<Run> runs = find_stored(resolved.shared, source);
    if (runs.empty() || std::ranges::count(sweeps, runs.front().spec.sweep_name()) > 0) break;
    sweeps.insert(sweeps.begin(), runs.front().spec.sweep_name());
    source = runs.front().spec.answers_from;
  }
  return sweeps;
}

void write_databases(const SweepPlan& plan, const ResolvedSweep& resolved,
                     const Assignment& assignment, const Submission& submission) {
  const Division division(assignment.problem_ids, assignment.samples, assignment.tasks);
  for (const std::string& sweep : sweeps_to_copy(plan, resolved)) {
    for (const auto& entry : assignment.steps_by_task) {
      const auto takes = [&](const std::string&, const std::string& problem_id, int sample) {
        return division.task_of(problem_id, sample) == entry.first;
      };
      write_shard(resolved.shared.database, sweep, takes, submission.database(entry.first));
    }
  }
}

std::string script_of(const Submission& submission) {
  return fmt::format(
      "#!/bin/sh\n"
      "exec {0} slurm-task {1} \"$SLURM_ARRAY_TASK_ID\" >>{1}/task-\"$SLURM_ARRAY_TASK_ID\".log "
      "2>&1\n",
      shell_quoted(fs::read_symlink("/proc/self/exe").string()),
      shell_quoted(submission.folder().string()));
}

// Slurm adds its own messages to a task's log, if its patterns can spell the path.
std::string log_pattern(const Submission& submission) {
  const std::string folder = submission.folder();
  return folder.find_first_of("%\\") == std::string::npos ? folder + "/task-%a.log" : "/dev/null";
}

std::vector<std::string> sbatch_arguments(const Options& options, int gpus,
                                          const Assignment& assignment,
                                          const Submission& submission) {
  // Compiling needs cores, and Slurm's default is one.
  constexpr int cpus_per_gpu = 4;
  std::vector<std::string> arguments{
      "--nodes=1", "--ntasks=1", "--requeue",
      fmt::format("--signal=B:USR1@{}", time_limit_warning_s),
      fmt::format("--cpus-per-task={}", options.cpus.value_or(cpus_per_gpu * std::max(gpus, 1)))};
  if (!options.partition.empty()) arguments.push_back("--partition=" + options.partition);
  if (!options.time_limit.empty()) arguments.push_back("--time=" + options.time_limit);
  if (gpus > 0) {
    arguments.push_back(fmt::format("--gres=gpu:{}{}{}", options.gpu_type,
                                    options.gpu_type.empty() ? "" : ":", gpus));
  }
  // The last of two options holds.
  std::ranges::copy(options.extra_arguments, std::back_inserter(arguments));
  std::vector<int> tasks;
  tasks.reserve(assignment.steps_by_task.size());
  for (const auto& entry : assignment.steps_by_task) tasks.push_back(entry.first);
  const std::string throttle =
      options.tasks_at_once ? fmt::format("%{}", *options.tasks_at_once) : "";
  arguments.insert(arguments.end(), {"--parsable", "--job-name=" + submission.job_name(),
                                     fmt::format("--array={}{}", fmt::join(tasks, ","), throttle),
                                     "--open-mode=append", "--output=" + log_pattern(submission),
                                     submission.script().string()});
  return arguments;
}

}  // namespace

Submission submit(const SweepPlan& plan, const ResolvedSweep& resolved, const Options& options,
                  Assignment assignment) {
  std::string device = wanted_device(plan, resolved);
  const int gpus = options.gpus.value_or(device.starts_with("virtual") ? 0 : 1);
  // Left to `auto`, a node with a broken card would turn to the virtual device.
  if (device == "auto" && gpus > 0)
    device = gpus == 1 ? "cuda:0" : fmt::format("cuda:0-{}", gpus - 1);
  assignment.flags.add_flag(*find_key("device"), device);
  assignment.flags.add_flag(*find_key("seed"),
                            std::to_string(settings_of(resolved.shared, false).seed));

  Submission submission = Submission::create(resolved.shared.database, plan.name);
  bool may_be_queued = false;
  try {
    write_databases(plan, resolved, assignment, submission);
    write_file(submission.script(), script_of(submission));
    submission.open(assignment);
    may_be_queued = true;
    const std::string id = submit_array(sbatch_arguments(options, gpus, assignment, submission));
    fmt::print(stderr, "Submitted the Slurm job array {}. Tasks: {}. Logs: {}\n", id,
               assignment.steps_by_task.size(), printable(submission.folder().string()));
  } catch (const std::exception& error) {
    // sbatch can time out after the controller has taken the job.
    if (may_be_queued && !queued_tasks(submission.job_name()).empty()) {
      warn(fmt::format("the array is in the queue, although {}", error.what()));
      return submission;
    }
    fs::remove_all(submission.folder());
    throw;
  }
  return submission;
}

}  // namespace warpmark::slurm
