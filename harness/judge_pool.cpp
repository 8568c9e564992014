#include "harness/judge_pool.h"

namespace warpmark {
namespace {

// Enough compiled answers in hand to outlast a stretch of answers that do not compile.
constexpr int compiled_ahead = 64;

template <class Stage>
auto or_harness_error(const Stage& stage, const JudgeTask& task) -> decltype(stage(task)) {
  try {
    return stage(task);
  } catch (const std::exception& error) {
    return Verdict{Status::harness_error, error.what()};
  }
}

}  // namespace

JudgePool::JudgePool(Judges judges) : judges_(std::move(judges)) {
  for (int i = 0; i < judges_.compilations_at_once; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { compile(stop); });
  }
  for (int i = 0; i < judges_.evaluations_at_once; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { evaluate(stop); });
  }
}

JudgePool::~JudgePool() {
  for (std::jthread& thread : threads_) thread.request_stop();
  if (unfinished_ > 0) judges_.abandon();
}

void JudgePool::submit(JudgeTask task) {
  ++unfinished_;
  (judges_.compilations_at_once > 0 ? to_compile_ : to_evaluate_).put(std::move(task));
}

int JudgePool::capacity() const {
  const int compiling = judges_.compilations_at_once;
  return 2 * judges_.evaluations_at_once + (compiling > 0 ? compiling + compiled_ahead : 0);
}

void JudgePool::compile(const std::stop_token& stop) {
  while (auto task = to_compile_.take(stop)) {
    if (auto failure = or_harness_error(judges_.compile, *task)) {
      finish(*task, std::move(*failure));
    } else {
      to_evaluate_.put(std::move(*task));
    }
  }
}

void JudgePool::evaluate(const std::stop_token& stop) {
  while (auto task = to_evaluate_.take(stop)) {
    finish(*task, or_harness_error(judges_.evaluate, *task));
  }
}

void JudgePool::finish(JudgeTask& task, Verdict verdict) {
  --unfinished_;
  task.done(std::move(task.answer), std::move(verdict));
}

}  // namespace warpmark
