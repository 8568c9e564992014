// Coverage by simulation: how often an interval holds the value that the problems were drawn
// around.

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "results/score/bootstrap.h"

namespace warpmark {
namespace {

// With 400 trials, a true 95% is seen as under this one time in 300.
constexpr double least_coverage = 0.92;

double coverage(double truth, const std::function<Interval()>& draw_interval) {
  constexpr int trials = 400;
  int held = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Interval interval = draw_interval();
    held += interval.low <= truth && truth <= interval.high ? 1 : 0;
  }
  return static_cast<double>(held) / trials;
}

TEST(Intervals, OfNoneAndOfAllAreThoseOfClopperAndPearson) {
  const Bootstrap bootstrap(20);
  const Interval none = bootstrap.mean_interval(std::vector(20, 0.0), {0, 1}).value();
  const Interval all = bootstrap.mean_interval(std::vector(20, 1.0), {0, 1}).value();
  EXPECT_EQ(none.low, 0);
  EXPECT_NEAR(none.high, 0.168, 0.015);
  EXPECT_NEAR(all.low, 0.832, 0.015);
  EXPECT_EQ(all.high, 1);
}

TEST(Intervals, OfSharesKeepTheirCoverageAtTheEndsAndOnFewProblems) {
  std::mt19937 engine(1);
  for (const std::size_t problems : {2, 5, 20, 100}) {
    const Bootstrap bootstrap(problems);
    for (const double share : {0.01, 0.1, 0.5, 0.97}) {
      for (const int samples : {1, 8}) {
        const auto draw = [&] {
          std::vector<double> values(problems);
          for (double& value : values)
            value =
                std::binomial_distribution(samples, share)(engine) / static_cast<double>(samples);
          return bootstrap.mean_interval(values, {0, 1}).value();
        };
        EXPECT_GE(coverage(share, draw), least_coverage)
            << problems << " " << share << " " << samples;
      }
    }
  }
}

TEST(Intervals, OfSharesAreNarrowWhereProblemsScoreAlike) {
  const Interval interval = Bootstrap(100).mean_interval(std::vector(100, 0.5), {0, 1}).value();
  EXPECT_LT(interval.high - interval.low, 0.05);
}

TEST(Intervals, OfAGeomeanKeepTheirCoverageOnFewProblems) {
  std::mt19937 engine(2);
  for (const std::size_t problems : {2, 3, 6, 30}) {
    const auto draw = [&] {
      std::vector<double> logs(problems);
      std::vector<double> samples(problems);
      for (std::size_t i = 0; i < problems; ++i) {
        samples[i] = 1 + static_cast<double>(engine() % 4);
        logs[i] = samples[i] * std::normal_distribution(0.2, 1.0)(engine);
      }
      return ratio_interval(logs, samples).value();
    };
    const double covered = coverage(0.2, draw);
    EXPECT_GE(covered, least_coverage) << problems;
    EXPECT_LT(covered, 0.99) << problems;
  }
}

}  // namespace
}  // namespace warpmark
