#include "results/score/score.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "core/support/errors.h"
#include "results/score/score_table.h"
#include "results/score/trajectory.h"
#include "tests/results/sample_runs.h"

namespace warpmark {
namespace {

using Shares = std::map<double, double>;
using testing::ElementsAre;
using testing::Key;

TEST(Score, LeavesMarkedProblemsOutUnderStrictAlone) {
  RunSpec spec = spec_of(1, {{"1/1", 1}, {.id = "2/80", .level = 2, .unscored_reason = "zero"}});
  const std::vector<Outcome> outcomes{{"1/1", Status::wrong_output}, correct("2/80", 9)};
  const RunScore strict = score_outcomes(spec, outcomes);
  EXPECT_EQ(strict.overall.problems, 1);
  EXPECT_EQ(strict.overall.fast_p.at(0), 0);
  EXPECT_EQ(strict.levels.at(2).unscored_problems, 1);
  EXPECT_THAT(format_score_table({strict}), testing::ContainsRegex("\n2 +0 +- +- +- +- +0\n"));

  spec.settings.protocol = Protocol::kernelbench;
  EXPECT_EQ(score_outcomes(spec, outcomes).overall.fast_p.at(0), 0.5);
}

TEST(Score, UnderStrictCountsNoSpeedupThatCouldBeNoise) {
  RunSpec spec = spec_of(1, {{"1/1", 1}, {"1/2", 1}});
  const std::vector<Outcome> outcomes{{"1/1", Status::correct, 1.004, TimingSource::cupti, 0.995},
                                      {"1/2", Status::correct, 1.02, TimingSource::cupti, 1.01}};
  EXPECT_EQ(score_outcomes(spec, outcomes).overall.fast_p.at(1), 0.5);
  spec.settings.protocol = Protocol::kernelbench;
  EXPECT_EQ(score_outcomes(spec, outcomes).overall.fast_p.at(1), 1);
}

TEST(Score, CountsSpeedupsStrictlyAboveTheThreshold) {
  const RunScore run = score_outcomes(
      spec_of(1, {{"1/1", 1}, {"1/2", 1}, {"1/3", 1}, {"2/1", 2}}),
      {correct("1/1", 1), correct("1/2", 2), {"1/3", Status::no_answer}, correct("2/1", 2.01)});
  EXPECT_EQ(run.overall.fast_p, (Shares{{0, 0.75}, {1, 0.5}, {2, 0.25}}));
  EXPECT_EQ(run.overall.fast_p_upper, run.overall.fast_p);
  EXPECT_EQ(run.levels.at(1).fast_p, (Shares{{0, 2.0 / 3}, {1, 1.0 / 3}, {2, 0}}));
  EXPECT_TRUE(run.overall.complete());
}

TEST(Score, AveragesSamplesAndBoundsWhatIsUnknown) {
  const RunScore run = unfinished_run();
  EXPECT_EQ(run.overall.fast_p, (Shares{{0, 0.375}, {1, 0.25}, {2, 0.125}}));
  EXPECT_EQ(run.overall.fast_p_upper, (Shares{{0, 0.875}, {1, 0.75}, {2, 0.625}}));
  EXPECT_EQ(run.overall.pending, 1);
  EXPECT_TRUE(run.levels.at(1).complete());
  EXPECT_FALSE(run.levels.at(2).complete());
}

TEST(Score, UnsupportedIsFinalButRaisesTheBound) {
  const Score score =
      score_outcomes(spec_of(1, {{"1/1", 1}}), {{"1/1", Status::unsupported}}).overall;
  EXPECT_TRUE(score.complete());
  EXPECT_EQ(score.fast_p.at(0), 0);
  EXPECT_EQ(score.fast_p_upper.at(0), 1);
}

TEST(Score, MixesMeasuredSourcesButNeverEstimates) {
  const RunSpec spec = spec_of(3, {{"1/1", 1}});
  const Outcome by_events = correct("1/1", 1, TimingSource::events);
  EXPECT_EQ(score_outcomes(spec, {correct("1/1", 1, TimingSource::clock), at(1, 0, by_events),
                                  at(2, 0, by_events)})
                .timing_source,
            TimingSource::events);
  EXPECT_THROW(score_outcomes(spec, {by_events, at(1, 0, correct("1/1", 1))}),
               std::invalid_argument);
}

TEST(Score, RefusesMeaninglessThresholds) {
  EXPECT_THROW(score_outcomes({}, {}, {-1}), UsageError);
  EXPECT_THROW(score_outcomes({}, {}, {NAN}), UsageError);
}

TEST(Score, RefusesAttemptsThatCouldPushItAbove1) {
  const RunSpec spec = spec_of(1, {{"1/1", 1}});
  const Outcome good = correct("1/1", 1);
  for (const Outcome& extra : {good, at(1, 0, good), at(0, 1, good), correct("9/9", 1)}) {
    EXPECT_THROW(score_outcomes(spec, {good, extra}), std::invalid_argument);
  }
}

TEST(PassAtK, IsTheShareOfSubsetsWithAPassingSample) {
  constexpr int samples = 8;
  for (int passing = 0; passing <= samples; ++passing) {
    for (int k = 1; k <= samples; ++k) {
      double subsets = 0;
      double hits = 0;
      for (unsigned subset = 0; subset < 1U << samples; ++subset) {
        if (std::popcount(subset) != k) continue;
        ++subsets;
        hits += subset % (1U << passing) != 0 ? 1 : 0;
      }
      EXPECT_NEAR(pass_at_k(samples, passing, k), hits / subsets, 1e-14) << passing << " " << k;
    }
  }
}

TEST(PassAtK, HoldsWhereBinomialsOverflow) {
  EXPECT_NEAR(pass_at_k(10'000, 2, 5000), 1 - (5000.0 * 4999) / (10'000.0 * 9999), 1e-14);
  EXPECT_NEAR(pass_at_k(10'000, 5000, 2), 1 - (5000.0 * 4999) / (10'000.0 * 9999), 1e-12);
  EXPECT_EQ(pass_at_k(10'000, 5000, 5000), 1);
  EXPECT_EQ(pass_at_k(10'000, 0, 10'000), 0);
  EXPECT_THROW(pass_at_k(3, 1, 4), std::invalid_argument);
}

TEST(Score, AtKAveragesEachProblemsChance) {
  // Of four samples, 1/1 has two correct, of which one is fast. 2/1 has none, and one pending.
  std::vector<Outcome> outcomes{correct("1/1", 3), at(1, 0, correct("1/1", 0.5))};
  for (const int sample : {2, 3}) outcomes.push_back(at(sample, 0, {"1/1", Status::timeout}));
  for (const int sample : {0, 1, 2}) outcomes.push_back(at(sample, 0, {"2/1", Status::timeout}));
  const RunScore run =
      score_outcomes(spec_of(4, {{"1/1", 1}, {"2/1", 2}}), outcomes, {1}, {2, 4, 5});
  const auto& at_k = run.overall.at_k;
  ASSERT_THAT(at_k, ElementsAre(Key(2), Key(4)));
  EXPECT_DOUBLE_EQ(at_k.at(2).fast_p.at(0), (5.0 / 6 + 0) / 2);
  EXPECT_DOUBLE_EQ(at_k.at(2).fast_p.at(1), (3.0 / 6 + 0) / 2);
  EXPECT_DOUBLE_EQ(at_k.at(2).fast_p_upper.at(0), (5.0 / 6 + 3.0 / 6) / 2);
  EXPECT_EQ(at_k.at(4).fast_p, (Shares{{0, 0.5}, {1, 0.5}}));
  EXPECT_DOUBLE_EQ(run.levels.at(1).at_k.at(2).fast_p.at(0), 5.0 / 6);
}

TEST(Score, ChoosesKsUpToTheSamples) {
  const RunSpec spec = spec_of(40, {{"1/1", 1}});
  EXPECT_THAT(score_outcomes(spec, {}).overall.at_k, ElementsAre(Key(1), Key(5), Key(10), Key(40)));
  EXPECT_THROW(score_outcomes(spec, {}, {}, {0}), UsageError);
}

RunSpec three_turns(std::vector<RunProblem> problems) {
  RunSpec spec = spec_of(1, std::move(problems));
  spec.refinement.turns = 3;
  return spec;
}

TEST(Score, KeepsEachSamplesBestTurn) {
  const Score score =
      score_outcomes(three_turns({{"1/1", 1}, {"1/2", 1}}), {at(0, 2, correct("1/1", 1.5)),
                                                             at(0, 1, correct("1/1", 8)),
                                                             correct("1/1", 0.25),
                                                             {"1/2", Status::compile_error},
                                                             at(0, 1, {"1/2", Status::timeout}),
                                                             at(0, 2, correct("1/2", 0.5))})
          .overall;
  EXPECT_EQ(score.by_turn.at(1).fast_p, (Shares{{0, 0.5}, {1, 0}, {2, 0}}));
  EXPECT_EQ(score.by_turn.at(2).fast_p, (Shares{{0, 0.5}, {1, 0.5}, {2, 0.5}}));
  EXPECT_EQ(score.by_turn.at(3).fast_p, (Shares{{0, 1}, {1, 0.5}, {2, 0.5}}));
  EXPECT_EQ(score.fast_p, score.by_turn.at(3).fast_p);
  EXPECT_EQ(score.fast_p_upper, score.fast_p);
  EXPECT_DOUBLE_EQ(score.by_turn.at(1).geomean_speedup.value().value, 0.25);
  EXPECT_DOUBLE_EQ(score.by_turn.at(2).geomean_speedup.value().value, 8);
  EXPECT_DOUBLE_EQ(score.geomean_speedup.value().value, 2);
  EXPECT_EQ(score.geomean_speedup.value().samples, 2);
  EXPECT_EQ(score.correct_samples, 2);
  EXPECT_EQ(score.statuses.at(Status::correct), 4);
  EXPECT_TRUE(score.complete());
}

TEST(Score, ASampleThatStoppedEarlyIsFinished) {
  RunSpec spec = three_turns({{"1/1", 1}, {"1/2", 1}});
  spec.refinement.stop_at_speedup = 1.2;
  const Score score =
      score_outcomes(spec, {correct("1/1", 1.5),
                            at(0, 1, correct("1/1", 9)),
                            {.problem_id = "1/2", .status = Status::no_answer, .is_last = true}})
          .overall;
  EXPECT_TRUE(score.complete());
  EXPECT_EQ(score.fast_p, (Shares{{0, 0.5}, {1, 0.5}, {2, 0}}));
  EXPECT_EQ(score.fast_p_upper, score.fast_p);
}

TEST(Score, BoundsOnlyTheTurnsThatAreUnknown) {
  // One sample is stalled, one not begun, and one waits for the verdict on its last reply.
  const Score score = score_outcomes(three_turns({{"1/1", 1}, {"1/2", 1}, {"1/3", 1}}),
                                     {correct("1/1", 1.5),
                                      at(0, 1, {"1/1", Status::provider_error}),
                                      {"1/3", Status::timeout}},
                                     {1, 2}, {}, {{.key = {0, "1/3", 0, 1}, .is_last = true}})
                          .overall;
  EXPECT_EQ(score.pending, 1 + 3 + 1);
  EXPECT_EQ(score.unfinished(), 6);
  EXPECT_EQ(score.by_turn.at(1).fast_p_upper, (Shares{{0, 2.0 / 3}, {1, 2.0 / 3}, {2, 1.0 / 3}}));
  EXPECT_EQ(score.fast_p, (Shares{{0, 1.0 / 3}, {1, 1.0 / 3}, {2, 0}}));
  EXPECT_EQ(score.fast_p_upper, (Shares{{0, 1}, {1, 1}, {2, 1}}));
}

TEST(Trajectory, EndsByTheNoiseRuleAndNeverOnARetriedVerdict) {
  RunSpec spec = three_turns({});
  const Outcome noisy{"1/1", Status::correct, 1.51, TimingSource::cupti, 1.49};
  EXPECT_FALSE(ends_trajectory(spec, at(0, 1, correct("1/1", 99))));
  EXPECT_TRUE(ends_trajectory(spec, at(0, 2, {"1/1", Status::timeout})));
  EXPECT_FALSE(ends_trajectory(spec, at(0, 2, {.status = Status::harness_error, .is_last = true})));
  spec.refinement.stop_at_speedup = 1.5;
  EXPECT_FALSE(ends_trajectory(spec, noisy));
  spec.settings.protocol = Protocol::kernelbench;
  EXPECT_TRUE(ends_trajectory(spec, noisy));
}

TEST(Score, CountsCopiesInTheCostButNotInWhatWasSpent) {
  RunSpec spec = three_turns({{"1/1", 1}, {.id = "2/80", .level = 2, .unscored_reason = "zero"}});
  const std::vector<Outcome> outcomes{correct("1/1", 1), at(0, 1, correct("1/1", 1))};
  const std::vector<ReplyUsage> replies{{{0, "1/1", 0, 0}, 1'000'000, 500'000, 100, 0, true},
                                        {{0, "1/1", 0, 1}, 3'000'000, 1'000'000, {}, 2'000'000},
                                        {{0, "1/1", 0, 2}},
                                        {{0, "2/80", 0, 0}, 0, 100'000}};
  const Score unpriced = score_outcomes(spec, outcomes, {}, {}, replies).overall;
  EXPECT_EQ(unpriced.usage.prompt_tokens, 4'000'000);
  EXPECT_EQ(unpriced.usage.reasoning_tokens, 100);
  EXPECT_EQ(unpriced.per_correct(unpriced.usage.tokens()), 5'500'000);
  EXPECT_EQ(unpriced.usage.replies_without_counts, 1);
  EXPECT_FALSE(unpriced.usage.cost);
  EXPECT_FALSE(unpriced.spent);

  spec.prices = {2, 10, 0.5};
  const RunScore run = score_outcomes(spec, outcomes, {}, {}, replies);
  EXPECT_EQ(run.overall.usage.cost, (2 + 5) + (2 + 1 + 10));
  EXPECT_EQ(run.overall.spent, (2 + 1 + 10) + 1);
  EXPECT_EQ(run.levels.at(2).spent, 1);
  const Score none_correct = score_outcomes(spec, {}, {}, {}, replies).overall;
  EXPECT_FALSE(none_correct.per_correct(none_correct.usage.cost));
  EXPECT_FALSE(score_outcomes(spec, outcomes, {}, {}, {replies[2]}).overall.usage.cost);
}

// Problem i has that speedup in each of its samples, or a wrong answer for 0.
Score score_of_speedups(const std::vector<double>& speedups, int samples,
                        bool is_reversed = false) {
  RunSpec spec = spec_of(samples, {});
  std::vector<Outcome> outcomes;
  for (const double speedup : speedups) {
    const std::string id = std::to_string(spec.problems.size());
    spec.problems.push_back({id});
    for (int sample = 0; sample < samples; ++sample) {
      outcomes.push_back(
          at(sample, 0, speedup > 0 ? correct(id, speedup) : Outcome{id, Status::timeout}));
    }
  }
  if (is_reversed) std::ranges::reverse(spec.problems);
  return score_outcomes(spec, outcomes).overall;
}

TEST(Intervals, MatchTheBinomialAndDrawProblemsNotSamples) {
  std::vector<double> speedups(100, 0.25);
  std::fill_n(speedups.begin(), 50, 4);
  // The central 95% of 100 fair coins is 40 to 60 heads.
  const Score score = score_of_speedups(speedups, 1);
  const Interval fast = score.fast_p_interval.at(1).value();
  EXPECT_NEAR(fast.low, 0.40, 0.011);
  EXPECT_NEAR(fast.high, 0.60, 0.011);
  const Interval mean = score.geomean_speedup.value().interval.value();
  // Student's quantile for 99 degrees of freedom is 1.984.
  EXPECT_NEAR(mean.high, std::pow(4, 1.984 / std::sqrt(99)), 1e-4);
  EXPECT_NEAR(mean.low * mean.high, 1, 1e-12);

  const Score repeated = score_of_speedups(speedups, 4);
  EXPECT_EQ(repeated.fast_p_interval.at(1), fast);
  EXPECT_EQ(repeated.at_k.at(4).fast_p_interval.at(1), fast);
}

TEST(Intervals, CoverTheTruthAbout19TimesIn20) {
  std::mt19937 engine(7);
  int covered = 0;
  for (int experiment = 0; experiment < 200; ++experiment) {
    std::vector<double> speedups(60);
    for (double& speedup : speedups) speedup = engine() % 10 < 3 ? 1 : 0;
    const Interval interval = score_of_speedups(speedups, 1).fast_p_interval.at(0).value();
    covered += interval.low <= 0.3 && 0.3 <= interval.high ? 1 : 0;
  }
  EXPECT_NEAR(covered, 190, 8);
}

TEST(Intervals, DoNotDependOnTheOrderOfTheProblems) {
  const std::vector<double> speedups{0.3, 0, 1.1, 7, 2.3, 0.9, 0, 1.7};
  EXPECT_EQ(score_of_speedups(speedups, 1).geomean_speedup.value().interval.value(),
            score_of_speedups(speedups, 1, true).geomean_speedup.value().interval.value());
}

TEST(Intervals, NeedTwoProblems) {
  EXPECT_FALSE(score_of_speedups({2}, 5).fast_p_interval.at(0));
  EXPECT_FALSE(score_of_speedups({2, 0}, 5).geomean_speedup.value().interval);
  EXPECT_FALSE(score_of_speedups({0, 0}, 5).geomean_speedup);
}

TEST(Score, AnEstimateWinsByItsLowEndAndTheUpperBoundTakesItsHighEnd) {
  const auto between = [](const char* id, double low, double high, TimingSource source) {
    Outcome outcome = correct(id, (low + high) / 2, source);
    outcome.speedup_low = low;
    outcome.speedup_high = high;
    return outcome;
  };
  const auto score_by = [&](TimingSource source) {
    return score_outcomes(spec_of(1, {{"1/1", 1}, {"1/2", 1}, {"1/3", 1}, {"1/4", 1}}),
                          {between("1/1", 1.1, 1.5, source), between("1/2", 0.9, 1.5, source),
                           between("1/3", 0.6, 1.1, source), between("1/4", 0.5, 0.9, source)})
        .overall;
  };
  EXPECT_EQ(score_by(TimingSource::estimate).fast_p.at(1), 0.25);
  EXPECT_EQ(score_by(TimingSource::estimate).fast_p_upper.at(1), 0.75);
  EXPECT_EQ(score_by(TimingSource::cupti).fast_p_upper.at(1), 0.25);
}

}  // namespace
}  // namespace warpmark
