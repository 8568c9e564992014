#pragma once

// One job array, as the files that the submitting terminal and the tasks share.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/sweep/sweep_file.h"
#include "harness/sweep/sweep_lock.h"

namespace warpmark::slurm {

// What the tasks are to do. It is a copy, so the sweep file may change while they wait.
struct Assignment {
  GivenValues flags;
  SweepFile file;
  // Where the flags' paths start.
  std::filesystem::path working_folder;
  // These three make the Division.
  std::vector<std::string> problem_ids;
  int samples = 1;
  int tasks = 1;
  // For the tasks that are submitted.
  std::map<int, std::int64_t> steps_by_task;
};

class Submission {
 public:
  explicit Submission(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // In a new folder beside the database.
  static Submission create(const std::filesystem::path& database, const std::string& sweep);
  // The one that has been opened and not closed. A sweep has one at most.
  static std::optional<Submission> find_open(const std::filesystem::path& database,
                                             const std::string& sweep);

  void open(const Assignment& assignment) const;
  // Throws UsageError unless it is open.
  Assignment assignment() const;
  // Leaves only the script and the logs.
  void close() const;

  const std::filesystem::path& folder() const { return folder_; }
  std::string job_name() const { return folder_.filename(); }
  std::filesystem::path script() const { return folder_ / "job.sh"; }
  std::filesystem::path database(int task) const { return file_of(task, ".db"); }
  std::filesystem::path log(int task) const { return file_of(task, ".log"); }

  // Held by whoever has the task's database open. Waits for it.
  SweepLock lock_task(int task) const;

  // Progress goes through small files, so that nobody opens a database that another machine writes.
  void report_steps_left(int task, std::int64_t steps) const;
  std::optional<std::int64_t> steps_left(int task) const;

  // The GPU of the first task that called this.
  std::string agree_on_gpu(const std::string& gpu_name) const;

 private:
  std::filesystem::path file_of(int task, const std::string& ending) const;
  std::filesystem::path assignment_file() const { return folder_ / "assignment.cbor"; }

  std::filesystem::path folder_;
};

}  // namespace warpmark::slurm
