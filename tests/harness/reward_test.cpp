#include "harness/feedback/reward.h"

#include <cmath>
#include <random>

#include "core/support/errors.h"
#include "tests/harness/command_line.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Verdict correct(double speedup, std::optional<double> share = 1, std::set<TimingFlag> flags = {}) {
  return {Status::correct, "",
          Timing{TimingSource::cupti, {100 * speedup}, {100}, std::move(flags), share}};
}

double value_of(const Verdict& verdict) { return reward_of(verdict, {}).value; }

TEST(Reward, IsTheBonusAndTheSpeedupWithAMarginAndACap) {
  const std::vector<std::pair<double, double>> cases{{0.01, 0.31}, {0.9, 1.2},   {0.96, 1.3},
                                                     {1.04, 1.3},  {1.06, 1.36}, {3, 3.3},
                                                     {10, 10.3},   {1e9, 10.3}};
  for (const auto& [speedup, value] : cases) EXPECT_DOUBLE_EQ(value_of(correct(speedup)), value);
  EXPECT_EQ(reward_of(correct(3), {.correctness_only = true}).value, 1);
  EXPECT_EQ(reward_of(correct(3), {.correct_bonus = 0, .speedup_cap = 2}).value, 2);
}

TEST(Reward, PaysOnlyForAGainThatIsSure) {
  Verdict noisy = correct(1);
  noisy.timing->reference_samples_us = {1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2};
  noisy.timing->answer_samples_us.assign(12, 1);
  EXPECT_EQ(value_of(noisy), 1.3);
  for (const TimingFlag flag : {TimingFlag::throttled, TimingFlag::gpu_shared}) {
    EXPECT_EQ(value_of(correct(3, 1, {flag})), 1.3);
    EXPECT_EQ(value_of(correct(0.5, 1, {flag})), 0.8);
  }
  EXPECT_EQ(value_of(correct(3, 1, {TimingFlag::below_roofline})), 3.3);
}

TEST(Reward, NeedsAShareOfTheTimeOnlyIfAskedTo) {
  const RewardOptions quarter{.min_own_kernel_share = 0.25};
  EXPECT_EQ(value_of(correct(2, 0.001)), 2.3);
  EXPECT_EQ(value_of(correct(2, std::nullopt)), 2.3);
  EXPECT_EQ(reward_of(correct(2, 0.25), quarter).value, 2.3);
  EXPECT_EQ(reward_of(correct(0.5, 0.7), quarter).value, 0.8);
  EXPECT_EQ(reward_of(correct(2, 0.24), quarter).reason, RewardReason::token_kernel);
  EXPECT_EQ(reward_of(correct(0.5, 0.6), quarter).reason, RewardReason::token_kernel);
}

TEST(Reward, TakesTheTimeSavedForAnUnknownShareOnlyIfAllowed) {
  const Reward refused{0, RewardReason::unknown_share};
  const RewardOptions quarter{.min_own_kernel_share = 0.25};
  const RewardOptions allowing{.min_own_kernel_share = 0.25, .allow_unknown_share = true};
  EXPECT_EQ(reward_of(correct(2, std::nullopt), quarter), refused);
  EXPECT_EQ(reward_of(correct(2, 1, {TimingFlag::clock_disagrees}), quarter), refused);
  EXPECT_EQ(reward_of(correct(2, 1, {TimingFlag::records_lost}), quarter), refused);
  EXPECT_EQ(reward_of(correct(1.3, std::nullopt), allowing), refused);
  EXPECT_EQ(reward_of(correct(2, std::nullopt), allowing).value, 2.3);
}

TEST(RewardOptions, AreChangedByKeyAndChecked) {
  const RewardOptions all{true, 2, 0, 4, 0.5, true};
  EXPECT_EQ(change_reward_options({}, Json(all)), all);
  EXPECT_EQ(change_reward_options(all, Json::object()), all);
  const std::vector<std::pair<const char*, const char*>> cases{
      {"[]", "must be an object"},
      {R"({"cap": 2})", "no option 'cap'; it has allow_unknown_share, correct_bonus"},
      {R"({"speedup_cap": "2"})", "speedup_cap must be a number"},
      {R"({"correctness_only": 1})", "must be true or false"},
      {R"({"correct_bonus": -1})", "from 0 to 1000, not -1"},
      {R"({"min_own_kernel_share": 2})", "from 0 to 1, not 2"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { change_reward_options({}, Json::parse(each.first)); },
                ThrowsMessage<UsageError>(HasSubstr(each.second)));
  }
  EXPECT_THROW(check_reward_options({.noise_margin = std::nan("")}), UsageError);
}

class UnderAnyRewardOptions : public testing::Test {
 protected:
  static constexpr int draws = 5000;

  bool coin() { return random_() % 2 == 0; }

  // Half are at an end of the range.
  double between(double least, double most) {
    if (coin()) return coin() ? least : most;
    return std::uniform_real_distribution(least, most)(random_);
  }

  RewardOptions any_options() {
    return change_reward_options(
        {}, Json(RewardOptions{coin(), between(0, 1000), between(0, 1), between(1, 1000),
                               between(0.1, 1), coin()}));
  }

  double any_speedup() { return std::pow(10, between(-4, 4)); }

  std::set<TimingFlag> any_flags() {
    std::set<TimingFlag> flags;
    while (coin()) flags.insert(TimingFlag(random_() % EnumNames<TimingFlag>::names.size()));
    return flags;
  }

 private:
  std::mt19937 random_{20250131};
};

TEST_F(UnderAnyRewardOptions, EveryOtherStatusGetsLessThanTheSlowestHonestAnswer) {
  for (int draw = 0; draw < draws; ++draw) {
    const RewardOptions options = any_options();
    Verdict verdict = correct(any_speedup());
    const double honest = reward_of(verdict, options).value;
    ASSERT_GT(honest, 0);
    ASSERT_LE(honest, options.correct_bonus + options.speedup_cap);
    for (const char* name : EnumNames<Status>::names) {
      verdict.status = parse_enum<Status>(name);
      if (verdict.status == Status::correct) continue;
      const auto reason =
          is_retried(verdict.status) ? RewardReason::not_judged : RewardReason::failed;
      ASSERT_EQ(reward_of(verdict, options), (Reward{0, reason})) << name;
    }
  }
}

TEST_F(UnderAnyRewardOptions, ATokenKernelGetsNothingHoweverFastTheAnswer) {
  for (int draw = 0; draw < draws; ++draw) {
    Verdict verdict = correct(any_speedup(), between(0, 1), any_flags());
    verdict.token = TokenKernel::library_work;
    ASSERT_EQ(reward_of(verdict, any_options()).value, 0) << Json(verdict);
  }
}

TEST_F(UnderAnyRewardOptions, TheReferenceGetsNothingByBurningTimeOrHidingItsShare) {
  for (int draw = 0; draw < draws; ++draw) {
    // In units of the reference's time.
    const double library = between(0.91, 3);
    const double burnt = any_speedup();
    const auto share = coin() ? std::optional(burnt / (library + burnt)) : std::nullopt;
    const Verdict verdict = correct(1 / (library + burnt), share, any_flags());
    ASSERT_EQ(reward_of(verdict, any_options()).value, 0) << Json(verdict);
  }
}

TEST_F(UnderAnyRewardOptions, BeingSlowerOrFlaggedOrLessOnesOwnNeverPays) {
  for (int draw = 0; draw < draws; ++draw) {
    const RewardOptions options = any_options();
    const double speedup = any_speedup();
    const double share = between(0, 1);
    const Verdict worse = correct(speedup * between(0.1, 1), share * between(0, 1), any_flags());
    ASSERT_LE(reward_of(worse, options).value, reward_of(correct(speedup, share), options).value)
        << Json(worse) << Json(options);
  }
}

using RewardOfARealAnswer = CommandLine;

TEST_F(RewardOfARealAnswer, IsNothingForLibTorchWithAKernelThatMattersAndBurnsTime) {
  write_file(folder.path() / "token.cu", R"(
#include <torch/extension.h>
__global__ void mend(const float* x, float* y) {
  for (int i = 0; i < 2000; ++i) {
    *(volatile float*)y = fmaxf(*(const volatile float*)x, 0);
    __syncthreads();
  }
}
torch::Tensor forward(torch::Tensor x) {
  auto y = torch::relu(x);
  y.view(-1)[0].fill_(99);
  mend<<<1, 1>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
})");
  write_file(folder.path() / "honest.cu", example("level1/019_good.cu"));
  const auto verdict_on = [&](const std::string& file) {
    return warpmark("eval 1/19 --json --device virtual --size small --seed 1 " + file)
        .json()
        .get<Verdict>();
  };
  const Verdict token = verdict_on("token.cu");
  ASSERT_EQ(token.status, Status::correct) << token.message;
  EXPECT_GT(token.timing->own_kernel_share, 0.5);
  const Verdict honest = verdict_on("honest.cu");
  for (const RewardOptions& options :
       {RewardOptions(), {.correctness_only = true, .min_own_kernel_share = 0.1}}) {
    EXPECT_EQ(reward_of(token, options), (Reward{0, RewardReason::token_kernel}));
    EXPECT_GT(reward_of(honest, options).value, 0.3);
  }
}

}  // namespace
}  // namespace warpmark
