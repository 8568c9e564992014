#pragma once

// Holds the service's requests in front of the JudgePool. It is bounded, so that a client that
// sends too much gets a refusal, and the server's memory stays small.

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/support/json.h"
#include "harness/judging/judge_pool.h"
#include "harness/service/http.h"

namespace warpmark::service {

using Clock = std::chrono::steady_clock;

// What a client is told of one evaluation.
struct Conclusion {
  int status = http::ok;
  Json body;
  Clock::time_point time = Clock::now();
};

struct Work {
  ProblemFile problem;
  Settings settings;
  std::string answer;
  bool was_prompted_at_size = false;
  // A verdict that needs no judge, and so no place in the queue.
  std::optional<Verdict> foregone;
  // Runs before the judges, in their turn. Throws UsageError to refuse the work. May be empty.
  std::function<void()> check;
  // Called once, on any thread.
  std::function<Conclusion(const Work&, const Judged&)> conclude;
};

struct Ticket {
  std::shared_future<Conclusion> outcome;
  std::stop_source cancellation;

  bool is_ready(std::chrono::milliseconds patience = {}) const {
    return outcome.wait_for(patience) == std::future_status::ready;
  }
};

struct QueueLimits {
  // Waiting or being judged.
  int max_evaluations = 256;
  // Of their answers and problems.
  std::size_t max_bytes = std::size_t{256} << 20;
};

// Admits work in the order of arrival, within limits. The pool gets only what keeps it busy, so
// that cancelled work gives its place back at once.
class Queue {
 public:
  Queue(Judges judges, QueueLimits limits, std::function<void(const std::string&)> say = {});
  // Abandons the work that is left.
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  // All or nothing. Throws Refusal.
  std::vector<Ticket> admit(std::vector<Work> works);
  // Work that is running goes on to its end.
  void cancel(const std::vector<Ticket>& tickets);
  // From now on nothing is admitted.
  void close();

  bool is_closed() const;
  // Throws Refusal once it is closed, or no device works.
  void require_open() const;
  // Waiting or being judged.
  int size() const;
  const JudgePool& pool() const { return pool_; }

 private:
  struct Entry {
    Work work;
    std::size_t bytes = 0;
    std::promise<Conclusion> outcome;
    std::stop_token cancellation;
  };

  Judges with_checks(Judges judges);
  void run_check(const JudgeRequest& task);
  void finish(const ProblemFile* problem, const Judged& judged);
  static void conclude(Entry& entry, const Judged& judged);
  // These need the lock.
  void check_room(int count, std::size_t bytes) const;
  void feed_pool();

  QueueLimits limits_;
  mutable std::mutex mutex_;
  std::deque<std::unique_ptr<Entry>> waiting_;
  // By the address that its task has.
  std::map<const ProblemFile*, std::unique_ptr<Entry>> in_pool_;
  std::size_t bytes_ = 0;
  std::atomic<bool> is_closed_ = false;
  // A moving average, while there is work.
  double seconds_between_verdicts_ = 1;
  Clock::time_point last_progress_;
  // Last, so that its threads end first.
  JudgePool pool_;
};

}  // namespace warpmark::service
