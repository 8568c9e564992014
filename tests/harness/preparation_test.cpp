#include "harness/sweep/preparation.h"

#include <gtest/gtest.h>

#include <set>

#include "core/support/errors.h"

namespace warpmark {
namespace {

struct ExecutorWithBrokenCards : Executor {
  Judging judging(const SharedOptions&, const Workload&) const override {
    return {.judges = {.devices = {{"cuda:0"}, {"cuda:1"}, {"cuda:2"}}}};
  }
  ProblemDescription describe(const ProblemFile&, const Settings&) const override { return {}; }
  void try_problem(const ProblemFile&, const Settings& settings, const GpuSpec&) const override {
    if (broken.contains(settings.device)) throw UsageError("it fails");
    ++trials_passed;
  }

  std::set<std::string> broken;
  mutable std::atomic<int> trials_passed = 0;
};

TEST(Preparation, TriesAProblemOnAnotherCardAndFailsOnlyIfAllDo) {
  ExecutorWithBrokenCards executor;
  const auto prepare = [&] {
    prepare_problems(std::vector<ProblemFile>(6), executor.judging({}, {}), executor,
                     [](const ProblemFile&) { return true; });
  };
  executor.broken = {"cuda:0", "cuda:1"};
  prepare();
  EXPECT_EQ(executor.trials_passed, 6);
  executor.broken.insert("cuda:2");
  EXPECT_THROW(prepare(), UsageError);
}

}  // namespace
}  // namespace warpmark
