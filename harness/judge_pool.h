#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/catalog.h"
#include "core/settings.h"
#include "core/verdict.h"
#include "harness/mailbox.h"

namespace warpmark {

struct JudgeTask {
  // Outlives the pool.
  const ProblemFile* problem = nullptr;
  std::string answer;
  Settings settings;
  // Called on one of the pool's threads.
  std::function<void(std::string answer, Verdict)> done;
  bool was_prompted_at_size = false;
};

// How answers are judged. What these throw becomes a harness_error.
struct Judges {
  // Gives a verdict only if the answer does not compile.
  std::function<std::optional<Verdict>(const JudgeTask&)> compile;
  // Compiles too, unless that has been done.
  std::function<Verdict(const JudgeTask&)> evaluate;
  // Makes the calls under way return soon, with results that mean nothing.
  std::function<void()> abandon;
  // 0 where compiling and running use the same cores, so that a stage of its own gains nothing.
  int compilations_at_once = 0;
  int evaluations_at_once = 1;
};

// Compiles answers ahead of the device, so that it never waits for a compiler while another answer
// is ready, and never sees one that does not compile.
class JudgePool {
 public:
  explicit JudgePool(Judges judges);
  // Abandons the tasks that are left. Their `done` may still be called, with any verdict.
  ~JudgePool();
  JudgePool(const JudgePool&) = delete;
  JudgePool& operator=(const JudgePool&) = delete;

  void submit(JudgeTask task);

  // How many tasks keep every stage busy.
  int capacity() const;

 private:
  void compile(const std::stop_token& stop);
  void evaluate(const std::stop_token& stop);
  void finish(JudgeTask& task, Verdict verdict);

  Judges judges_;
  Mailbox<JudgeTask> to_compile_;
  Mailbox<JudgeTask> to_evaluate_;
  std::atomic<int> unfinished_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace warpmark
