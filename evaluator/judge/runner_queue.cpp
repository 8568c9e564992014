#include "evaluator/judge/runner_queue.h"

namespace warpmark {

void RunnerQueue::fork_up_to(std::size_t number) {
  for (; forked_ < number; ++forked_) waiting_.push_back(fork_(forked_));
}

std::unique_ptr<RunnerHandle> RunnerQueue::take(std::size_t number, const Json& operands,
                                                const std::vector<int>& descriptors) {
  std::unique_ptr<RunnerHandle> runner = start(number, operands, descriptors);
  fork_up_to(early_);
  return runner;
}

std::unique_ptr<RunnerHandle> RunnerQueue::start(std::size_t number, const Json& operands,
                                                 const std::vector<int>& descriptors) {
  // A runner whose rounds were all skipped is never taken.
  while (!waiting_.empty() && forked_ - waiting_.size() < number) waiting_.pop_front();
  if (!waiting_.empty()) {
    std::unique_ptr<RunnerHandle> runner = std::move(waiting_.front());
    waiting_.pop_front();
    try {
      runner->start(operands, descriptors);
      return runner;
    } catch (const RunnerFailedToStart&) {
      // It started beside the answer, which may have taken all of the card's memory just then.
      // Only the failure of one that starts alone is ours.
      waiting_.clear();
    }
  }
  forked_ = number + 1;
  std::unique_ptr<RunnerHandle> runner = fork_(number);
  runner->start(operands, descriptors);
  return runner;
}

}  // namespace warpmark
