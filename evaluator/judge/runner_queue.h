#pragma once

// The runners of one verdict, in the order of their use. On a card each takes a tenth of a second
// to make its CUDA context, so they are started early and do that while the judge works.
//
// A waiting runner has run none of the answer and has no tensor. The timed runner is the last, so
// by its timed rounds none is waiting.

#include <deque>
#include <functional>
#include <memory>

#include "evaluator/judge/runner_handle.h"

namespace warpmark {

class RunnerQueue {
 public:
  // Forks the runner with that number.
  using Fork = std::function<std::unique_ptr<RunnerHandle>(std::size_t number)>;

  // The first `early` are all forked once one is taken, if not before.
  RunnerQueue(Fork fork, std::size_t early) : fork_(std::move(fork)), early_(early) {}

  // They all end at once.
  ~RunnerQueue() {
    for (const auto& runner : waiting_) runner->kill();
  }
  RunnerQueue(const RunnerQueue&) = delete;
  RunnerQueue& operator=(const RunnerQueue&) = delete;

  // Forks those before `number` that have not been forked.
  void fork_up_to(std::size_t number);

  // The runner with that number, ready to load the answer. Those before it must have ended.
  std::unique_ptr<RunnerHandle> take(std::size_t number, const Json& operands,
                                     const std::vector<int>& descriptors);

 private:
  std::unique_ptr<RunnerHandle> start(std::size_t number, const Json& operands,
                                      const std::vector<int>& descriptors);

  Fork fork_;
  std::size_t early_;
  std::size_t forked_ = 0;
  // The last of those forked.
  std::deque<std::unique_ptr<RunnerHandle>> waiting_;
};

}  // namespace warpmark
