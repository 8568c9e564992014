#include "harness/service/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace warpmark::service {
namespace {

constexpr double max_retry_after_s = 60;
// A server that drains is about to be replaced, if at all.
constexpr int unavailable_retry_after_s = 5;

std::size_t bytes_of(const Work& work) { return work.answer.size() + work.problem.source.size(); }

}  // namespace

Queue::Queue(Judges judges, QueueLimits limits, std::function<void(const std::string&)> say)
    : limits_(limits), pool_(with_checks(std::move(judges)), std::move(say)) {}

Queue::~Queue() {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
}

Judges Queue::with_checks(Judges judges) {
  const auto checked = [this](auto stage) {
    return [this, stage = std::move(stage)](const JudgeRequest& task) {
      run_check(task);
      return stage(task);
    };
  };
  judges.compile = checked(std::move(judges.compile));
  judges.evaluate = checked(std::move(judges.evaluate));
  return judges;
}

void Queue::run_check(const JudgeRequest& task) {
  std::unique_lock lock(mutex_);
  const auto check = std::exchange(in_pool_.at(task.problem)->work.check, nullptr);
  lock.unlock();
  if (check) check();
}

std::vector<Ticket> Queue::admit(std::vector<Work> works) {
  int count = 0;
  std::size_t bytes = 0;
  for (const Work& work : works) {
    if (work.foregone) continue;
    ++count;
    bytes += bytes_of(work);
  }
  std::vector<Ticket> tickets;
  std::vector<std::unique_ptr<Entry>> foregone;
  {
    const std::scoped_lock lock(mutex_);
    require_open();
    check_room(count, bytes);
    if (in_pool_.empty()) last_progress_ = Clock::now();
    bytes_ += bytes;
    for (Work& work : works) {
      auto entry = std::make_unique<Entry>();
      tickets.push_back({.outcome = entry->outcome.get_future()});
      entry->cancellation = tickets.back().cancellation.get_token();
      entry->bytes = bytes_of(work);
      entry->work = std::move(work);
      entry->work.foregone ? foregone.push_back(std::move(entry))
                           : waiting_.push_back(std::move(entry));
    }
    feed_pool();
  }
  for (const auto& entry : foregone) conclude(*entry, {.verdict = entry->work.foregone.value()});
  return tickets;
}

void Queue::check_room(int count, std::size_t bytes) const {
  const auto held = std::ssize(waiting_) + std::ssize(in_pool_);
  const auto missing = held + count - limits_.max_evaluations;
  // An empty queue takes whatever a body can hold, or the client would retry for ever.
  const bool has_bytes = bytes_ == 0 || count == 0 || bytes_ + bytes <= limits_.max_bytes;
  if (missing <= 0 && has_bytes) return;
  const double wait_s = std::ceil(static_cast<double>(missing) * seconds_between_verdicts_);
  throw Refusal(http::too_many_requests,
                fmt::format("the queue is full, with {} evaluations; try again later", held),
                retry_after(static_cast<int>(std::clamp(wait_s, 1.0, max_retry_after_s))));
}

void Queue::feed_pool() {
  while (!waiting_.empty() && std::ssize(in_pool_) < pool_.capacity()) {
    const ProblemFile* problem = &waiting_.front()->work.problem;
    Entry& entry = *(in_pool_[problem] = std::move(waiting_.front()));
    waiting_.pop_front();
    pool_.submit({.problem = problem,
                  .answer = std::move(entry.work.answer),
                  .settings = entry.work.settings,
                  .done = [this, problem](const Judged& judged) { finish(problem, judged); },
                  .was_prompted_at_size = entry.work.was_prompted_at_size,
                  .cancellation = entry.cancellation});
  }
}

void Queue::finish(const ProblemFile* problem, const Judged& judged) {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<Entry> entry = std::move(in_pool_.extract(problem).mapped());
  bytes_ -= entry->bytes;
  if (judged.ending == Ending::judged) {
    constexpr double weight = 0.1;
    const auto before = std::exchange(last_progress_, Clock::now());
    const double interval_s = std::chrono::duration<double>(last_progress_ - before).count();
    seconds_between_verdicts_ += weight * (interval_s - seconds_between_verdicts_);
  }
  feed_pool();
  lock.unlock();
  conclude(*entry, judged);
}

void Queue::conclude(Entry& entry, const Judged& judged) {
  try {
    entry.outcome.set_value(entry.work.conclude(entry.work, judged));
  } catch (const std::exception& error) {
    entry.outcome.set_value({http::internal_error, {{"error", error.what()}}});
  }
}

void Queue::cancel(const std::vector<Ticket>& tickets) {
  for (const Ticket& ticket : tickets) std::stop_source(ticket.cancellation).request_stop();
  std::vector<std::unique_ptr<Entry>> dropped;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& entry : waiting_) {
      if (!entry->cancellation.stop_requested()) continue;
      bytes_ -= entry->bytes;
      dropped.push_back(std::move(entry));
    }
    std::erase(waiting_, nullptr);
  }
  for (const auto& entry : dropped) conclude(*entry, {.ending = Ending::cancelled});
}

void Queue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
}

bool Queue::is_closed() const { return is_closed_; }

void Queue::require_open() const {
  if (!is_closed_ && pool_.state().working_devices() > 0) return;
  throw Refusal(http::unavailable,
                is_closed_ ? "the server is shutting down" : "no working device is left",
                retry_after(unavailable_retry_after_s));
}

int Queue::size() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(waiting_.size() + in_pool_.size());
}

}  // namespace warpmark::service
