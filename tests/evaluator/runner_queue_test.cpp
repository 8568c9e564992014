// Which runners start early, against a fork server whose children only report that they are ready.

#include "evaluator/judge/runner_queue.h"

#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "evaluator/cpp_answer.h"
#include "evaluator/judge/judge.h"
#include "sandbox/sent_problem.h"
#include "tests/sandbox/fork_server_fixture.h"

namespace warpmark {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t fails_to_start = 1;

void act_as_runner(const std::string& /*role*/, const Channel& judge) {
  const Json plan = std::get<Message>(judge.receive()).body.at("plan");
  if (plan.at("weights_seed") == fails_to_start) throw std::runtime_error("out of memory");
  judge.receive();
  judge.send({{"timing_source", "cupti"}});
  judge.receive();
}

class QueuedRunners : public WithForkServer {
 protected:
  QueuedRunners() : WithForkServer(ChildMain(act_as_runner)) {}

  // Those forks fail whose places, counted from 0, are in `failing`.
  RunnerQueue::Fork fork_with(const std::set<std::size_t>& failing = {}) {
    return [this, failing](std::size_t number) {
      const std::uint64_t seed = failing.contains(forked.size()) ? fails_to_start : 0;
      forked.push_back(number);
      return std::make_unique<RunnerHandle>(requests, Settings(), *answer, budget, remarks,
                                            RunnerPlan{seed});
    };
  }

  Compiler compiler{"nowhere"};
  std::unique_ptr<PreparedAnswer> answer = prepare_cpp_answer("nowhere", compiler);
  TimeBudget budget{.limit = {60, 60}};
  Remarks remarks;
  std::vector<std::size_t> forked;
};

TEST_F(QueuedRunners, AreForkedOnlyWhenNeededUnlessTheyAreEarly) {
  RunnerQueue runners(fork_with(), /*early=*/0);
  EXPECT_EQ(runners.take(0, {}, {})->timing_source(), TimingSource::cupti);
  runners.take(2, {}, {});
  EXPECT_THAT(forked, ElementsAre(0, 2));
}

TEST_F(QueuedRunners, ThatAreEarlyAreForkedOnceAndMayBeSkipped) {
  RunnerQueue runners(fork_with(/*failing=*/{1}), /*early=*/4);
  runners.fork_up_to(1);
  EXPECT_THAT(forked, ElementsAre(0));
  runners.take(0, {}, {});
  EXPECT_THAT(forked, ElementsAre(0, 1, 2, 3));
  runners.take(2, {}, {});
  runners.take(3, {}, {});
  EXPECT_THAT(forked, ElementsAre(0, 1, 2, 3));
}

// An answer that fills the card's memory must not earn a harness_error by it.
TEST_F(QueuedRunners, ThatFailBesideTheAnswerAreStartedAgainAlone) {
  RunnerQueue runners(fork_with(/*failing=*/{1, 2}), /*early=*/3);
  for (const std::size_t number : {0, 1, 2}) runners.take(number, {}, {});
  EXPECT_THAT(forked, ElementsAre(0, 1, 2, 1, 2));
}

TEST_F(QueuedRunners, ThatFailAloneAreOurFailure) {
  RunnerQueue runners(fork_with(/*failing=*/{0, 1}), /*early=*/1);
  runners.fork_up_to(1);
  EXPECT_THAT([&] { runners.take(0, {}, {}); },
              testing::ThrowsMessage<RunnerFailedToStart>(testing::HasSubstr("out of memory")));
}

TEST(EarlyRunners, AreAllOfThemOnACardWithRoom) {
  const TensorDescription gib{"x", {1 << 28}, "float32"};
  const ProblemDescription problem{.inputs = {gib}, .outputs = {gib}, .has_epsilon = true};
  const auto early = [&](const char* device, std::int64_t gib_of_card, ProblemFile file = {}) {
    return runners_at_once({.settings = {.device = device},
                            .problem = std::move(file),
                            .gpu = {.memory_bytes = gib_of_card << 30}},
                           problem);
  };
  EXPECT_EQ(early("cuda:0", 80), 3U);
  EXPECT_EQ(early("cuda:0", 8), 1U);
  EXPECT_EQ(early("cuda:0", 80, sent_problem("source", Language::cpp)), 1U);
  EXPECT_EQ(early("virtual", 80), 0U);
}

}  // namespace
}  // namespace warpmark
