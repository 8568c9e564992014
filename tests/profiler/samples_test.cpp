#include "profiler/samples.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace warpmark {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr double overhead_us = 300;

// The reference takes 2000 us. The answer takes `true_us`, and its runner says `claimed_us`.
TimedRound round_of(std::optional<double> claimed_us, double true_us) {
  return {{2000, 2020}, {claimed_us, true_us + 30 + overhead_us}};
}

Timing collect(const std::vector<TimedRound>& rounds, double roofline_us = 0) {
  return collect_samples(rounds, TimingSource::cupti, {overhead_us, roofline_us});
}

std::vector<TimedRound> noisy_rounds(std::size_t count, double noise, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::lognormal_distribution<double> factor(0, noise);
  std::vector<TimedRound> rounds;
  while (rounds.size() < count) {
    const double answer_us = 2000 * factor(random);
    rounds.push_back(round_of(answer_us, answer_us));
  }
  return rounds;
}

TEST(MedianInterval, LiesBetweenTheRanksThatTheBinomialGives) {
  const auto of_first = [](int count) {
    std::vector<double> samples(count);
    std::iota(samples.rbegin(), samples.rend(), 1);
    return median_interval(samples);
  };
  EXPECT_EQ(of_first(0), std::nullopt);
  EXPECT_EQ(of_first(5), std::nullopt);
  EXPECT_EQ(of_first(6), (Interval{1, 6}));
  EXPECT_EQ(of_first(12), (Interval{3, 10}));
  EXPECT_EQ(of_first(100), (Interval{40, 61}));
}

TEST(Samples, OfAnEqualAnswerSeldomExcludeASpeedupOfOne) {
  int wins = 0;
  int certain_wins = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const Timing timing = collect(noisy_rounds(20, 0.05, seed));
    wins += timing.speedup() > 1 ? 1 : 0;
    certain_wins += timing.speedup_interval()->low > 1 ? 1 : 0;
  }
  EXPECT_GT(wins, 160);
  EXPECT_LT(certain_wins, 20);
}

TEST(Samples, AreTightOnlyWhenSteadyAndNeverBeforeTheMinimum) {
  EXPECT_TRUE(is_tight(noisy_rounds(min_timed_rounds, 0.002, 1)));
  EXPECT_FALSE(is_tight(noisy_rounds(min_timed_rounds - 1, 0.002, 1)));
  EXPECT_FALSE(is_tight(noisy_rounds(min_timed_rounds, 0.05, 1)));
  auto rounds = noisy_rounds(min_timed_rounds, 0.002, 1);
  rounds[3].was_throttled = true;
  EXPECT_FALSE(is_tight(rounds));
}

TEST(Samples, OfAnHonestAnswerAreItsSpansHoweverShort) {
  for (const double time_us : {2.0, 100.0, 50000.0}) {
    const Timing timing = collect(std::vector(12, round_of(time_us, time_us)));
    EXPECT_EQ(timing.source, TimingSource::cupti);
    EXPECT_DOUBLE_EQ(timing.speedup(), 2000 / time_us);
    EXPECT_THAT(timing.flags, IsEmpty());
  }
}

// The furthest that honest Python answers came from their rehearsals, on an H100 in a virtual
// machine.
TEST(Samples, OfAnHonestAnswerBearTheDriftOfTheOverhead) {
  const auto flags_of = [](double span_us, double excess_us, double rehearsed_us) {
    const TimedRound round{{200, 430}, {span_us, span_us + excess_us + rehearsed_us}};
    return collect_samples(std::vector(12, round), TimingSource::cupti, {rehearsed_us}).flags;
  };
  EXPECT_THAT(flags_of(169, 1290, 1801), IsEmpty());
  EXPECT_THAT(flags_of(2, 1111, 1925), IsEmpty());
  EXPECT_THAT(flags_of(20, 1170, 1854), IsEmpty());
  // A quick machine gets no such allowance, and copies of large outputs add less.
  EXPECT_THAT(flags_of(20, 500, 300), ElementsAre(TimingFlag::clock_disagrees));
  EXPECT_THAT(flags_of(20, 4300, 12000), ElementsAre(TimingFlag::clock_disagrees));
}

TEST(Samples, ThatTheClockContradictsAreReplacedOnBothSides) {
  const Timing timing = collect(std::vector(12, round_of(10, 4010)));
  EXPECT_EQ(timing.source, TimingSource::clock);
  EXPECT_THAT(timing.flags, ElementsAre(TimingFlag::clock_disagrees));
  EXPECT_DOUBLE_EQ(timing.speedup(), 0.5);
}

TEST(Samples, CannotBeShorterThanWritingTheOutputs) {
  const Timing timing = collect_samples(std::vector(12, round_of(10, 10)), TimingSource::cupti,
                                        {.overhead_us = overhead_us, .floor_us = 900});
  EXPECT_THAT(timing.flags, ElementsAre(TimingFlag::clock_disagrees));
  EXPECT_EQ(timing.answer_us(), 900);
}

TEST(Samples, WithLostRecordsAreDroppedUnlessHalfAre) {
  std::vector rounds(7, round_of(1000, 1000));
  rounds.resize(12, round_of(std::nullopt, 1000));
  EXPECT_EQ(collect(rounds).answer_samples_us, std::vector(7, 1000.0));
  rounds[0].reference.device_us.reset();
  EXPECT_EQ(collect(rounds).source, TimingSource::clock);
  EXPECT_THAT(collect(rounds).flags, ElementsAre(TimingFlag::records_lost));
  EXPECT_EQ(collect(rounds).answer_samples_us, std::vector(12, 1030.0));
}

TEST(Samples, ThatWereThrottledAreDroppedOrElseFlagged) {
  TimedRound throttled = round_of(1500, 1500);
  throttled.was_throttled = true;
  std::vector rounds(30, throttled);
  EXPECT_THAT(collect(rounds).flags, ElementsAre(TimingFlag::throttled));
  rounds.resize(36, round_of(1000, 1000));
  EXPECT_THAT(collect(rounds).answer_samples_us, Each(1000));
  EXPECT_THAT(collect(rounds).flags, IsEmpty());
}

TEST(Samples, BelowTheRooflineAreFlaggedAndStillScore) {
  const Timing timing = collect(std::vector(12, round_of(100, 100)), /*roofline_us=*/1500);
  EXPECT_THAT(timing.flags, ElementsAre(TimingFlag::below_roofline));
  EXPECT_EQ(timing.speedup(), 20);
}

}  // namespace
}  // namespace warpmark
