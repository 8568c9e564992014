#include "harness/slurm/watch.h"

#include <fmt/ranges.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "core/support/stopwatch.h"
#include "core/support/text.h"
#include "harness/slurm/scheduler.h"
#include "harness/support/progress.h"
#include "sandbox/deadline.h"

namespace warpmark::slurm {
namespace {

constexpr std::chrono::milliseconds tick(50);
// The controller serves a whole cluster, so it is asked ever more rarely.
constexpr double shortest_poll_s = 0.2;
constexpr double longest_poll_s = 30;

std::atomic<bool> is_cancel_wanted = false;

// While it exists, Ctrl-C asks for the array to be cancelled.
class CancelKey {
 public:
  CancelKey() : before_(std::signal(SIGINT, [](int) { is_cancel_wanted = true; })) {}
  ~CancelKey() { std::signal(SIGINT, before_); }
  CancelKey(const CancelKey&) = delete;
  CancelKey& operator=(const CancelKey&) = delete;

 private:
  void (*before_)(int);
};

// "tasks: 1 pending (Resources), 3 running"
std::string describe(const std::vector<QueuedTask>& tasks) {
  std::map<std::string, int> counts;
  for (const QueuedTask& task : tasks) {
    const bool has_reason = task.state == "PENDING" && task.reason != "None";
    ++counts[to_lower(task.state) + (has_reason ? " (" + task.reason + ")" : "")];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
  return printable(fmt::format("tasks: {}", fmt::join(parts, ", ")));
}

class Watcher {
 public:
  explicit Watcher(const Submission& submission)
      : submission_(submission), steps_by_task_(submission.assignment().steps_by_task) {
    std::int64_t total = 0;
    for (const auto& [task, steps] : steps_by_task_) total += steps;
    progress_.set_total(total);
  }

  ArrayEnd run() {
    while (poll()) {
      const double pause_s = since_start_.elapsed_us() / 1e6 / 10;
      const auto next =
          Deadline::after_seconds(std::clamp(pause_s, shortest_poll_s, longest_poll_s));
      while (!next.has_passed() && !(cancel_key_ && is_cancel_wanted)) {
        std::this_thread::sleep_for(tick);
      }
      if (cancel_key_ && is_cancel_wanted) cancel();
    }
    return cancel_key_ ? ArrayEnd::ended : ArrayEnd::cancelled;
  }

 private:
  // False once the array is over. A controller that does not answer says nothing about that.
  bool poll() {
    count_steps();
    try {
      const std::vector<QueuedTask> tasks = queued_tasks(submission_.job_name());
      if (tasks.empty()) return false;
      progress_.set_status(describe(tasks));
      is_silent_ = false;
    } catch (const std::runtime_error& error) {
      if (!std::exchange(is_silent_, true)) {
        progress_.say(fmt::format("Waiting for Slurm, since {}", error.what()));
      }
    }
    return true;
  }

  void count_steps() {
    std::int64_t done = 0;
    for (const auto& [task, steps] : steps_by_task_) {
      done += steps - submission_.steps_left(task).value_or(steps);
    }
    for (; steps_shown_ < done; ++steps_shown_) progress_.advance();
  }

  void cancel() {
    cancel_key_.reset();
    cancel_array(submission_.job_name());
    progress_.say(
        "Cancelled the array. Waiting for its tasks to stop, to keep what they have done");
    since_start_ = {};
  }

  const Submission& submission_;
  const std::map<int, std::int64_t> steps_by_task_;
  std::optional<CancelKey> cancel_key_{std::in_place};
  Progress progress_{"Waiting for the array. Ctrl-C cancels it; closing the terminal does not", 0};
  Stopwatch since_start_;
  std::int64_t steps_shown_ = 0;
  bool is_silent_ = false;
};

}  // namespace

ArrayEnd watch(const Submission& submission) { return Watcher(submission).run(); }

}  // namespace warpmark::slurm
