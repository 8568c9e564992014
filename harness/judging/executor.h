#pragma once

// Where problems are loaded and answers judged: on this machine, or by the server of --remote.
// Either gives Judges for a JudgePool, which is the one way to a verdict.

#include "harness/judging/judging.h"

namespace warpmark {

// Threads may call at once. A bad option or a faulty problem throws UsageError.
class Executor {
 public:
  virtual ~Executor() = default;

  // The judges refer to the executor.
  virtual Judging judging(const SharedOptions& options, const Workload& workload) const = 0;

  // These are as in Worker.
  virtual ProblemDescription describe(const ProblemFile& problem,
                                      const Settings& settings) const = 0;
  virtual void try_problem(const ProblemFile& problem, const Settings& settings,
                           const GpuSpec& gpu) const = 0;
};

class LocalExecutor final : public Executor {
 public:
  Judging judging(const SharedOptions& options, const Workload& workload) const override {
    return set_up_judging(options, worker_, workload);
  }

  ProblemDescription describe(const ProblemFile& problem, const Settings& settings) const override {
    return worker_.describe(problem, settings);
  }

  void try_problem(const ProblemFile& problem, const Settings& settings,
                   const GpuSpec& gpu) const override {
    worker_.try_problem(problem, settings, gpu);
  }

 private:
  Worker worker_;
};

}  // namespace warpmark
