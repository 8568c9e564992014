// Scheduling and retiring, on fake cards.

#include "harness/judging/judge_pool.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>

#include "core/support/errors.h"

namespace warpmark {
namespace {

using testing::Each;
using testing::Field;
using testing::HasSubstr;

// An answer is the name of the status that a working card gives it.
class Pool : public testing::Test {
 protected:
  void use_cards(int count) {
    judges.devices.clear();
    for (int i = 0; i < count; ++i) judges.devices.push_back({"cuda:" + std::to_string(i)});
  }

  std::atomic<bool>& is_dead(const DeviceInfo& card) { return dead.at(card.device.back() - '0'); }

  Verdict run(const JudgeRequest& task) {
    ++runs;
    if (task.answer == "lethal") is_dead(*task.device) = true;
    return {is_dead(*task.device) ? symptom : parse_enum<Status>(task.answer)};
  }

  std::vector<Judged> judge(const std::vector<std::string>& answers,
                            const std::stop_token& cancellation = {}) {
    std::vector<Judged> results(answers.size());
    std::latch all_done(std::ssize(answers));
    JudgePool pool(judges, [this](const std::string& line) { said.put(line); });
    for (std::size_t i = 0; i < answers.size(); ++i) {
      const auto done = [&, i](Judged judged) {
        results[i] = std::move(judged);
        all_done.count_down();
      };
      pool.submit({&problem, answers[i], {}, done, false, cancellation});
    }
    all_done.wait();
    state = pool.state();
    return results;
  }

  ProblemFile problem;
  std::array<std::atomic<bool>, 4> dead{};
  Status symptom = Status::runtime_error;
  std::atomic<int> runs = 0;
  Mailbox<std::string> said;
  PoolState state;
  Judges judges{.compile = [](const JudgeRequest& task) -> std::optional<Verdict> {
                  if (task.answer == "faulty") throw UsageError("the problem does not load");
                  if (task.answer == "compile_error") return Verdict{Status::compile_error};
                  return std::nullopt;
                },
                .evaluate = [this](const JudgeRequest& task) { return run(task); },
                .abandon = [] {},
                .compilations_at_once = 2,
                .devices = {{"cuda:0"}},
                .check =
                    [this](const DeviceInfo& card) {
                      if (is_dead(card)) throw std::runtime_error("fell off the bus");
                    },
                .recovery_time = {}};
};

TEST_F(Pool, RunsOneAnswerOnEveryCardAtOnce) {
  use_cards(4);
  std::latch all_busy(4);
  judges.evaluate = [&](const JudgeRequest& task) {
    all_busy.arrive_and_wait();
    return Verdict{Status::correct, task.device->device};
  };
  for (const Judged& judged : judge(std::vector<std::string>(4, "correct"))) {
    EXPECT_EQ(judged.device.value().device, judged.verdict.message);
  }
  EXPECT_THAT(state.devices, Each(Field(&DeviceState::verdicts, 1)));
}

TEST_F(Pool, GivesNoCardToWhatDoesNotCompileOrWasCancelled) {
  const auto results = judge({"compile_error", "faulty"});
  EXPECT_EQ(results[0].verdict.status, Status::compile_error);
  EXPECT_EQ(results[0].device, std::nullopt);
  EXPECT_EQ(results[1].ending, Ending::faulty_problem);
  std::stop_source cancelled;
  cancelled.request_stop();
  EXPECT_EQ(judge({"correct"}, cancelled.get_token())[0].ending, Ending::cancelled);
  EXPECT_EQ(runs, 0);
}

TEST_F(Pool, MovesTheWorkOfAFailingCardWhateverItsSymptom) {
  use_cards(2);
  dead[0] = true;
  for (const Status shown : {Status::runtime_error, Status::timeout, Status::wrong_output,
                             Status::harness_error, Status::unsupported}) {
    symptom = shown;
    // The good card must not finish everything before the bad one has begun.
    std::atomic<bool> bad_card_ran = false;
    judges.evaluate = [&](const JudgeRequest& task) {
      if (is_dead(*task.device)) bad_card_ran = true;
      bad_card_ran.notify_all();
      bad_card_ran.wait(false);
      return run(task);
    };
    for (const Judged& judged : judge(std::vector<std::string>(12, "correct"))) {
      EXPECT_EQ(judged.verdict.status, Status::correct) << name_of(shown);
      EXPECT_EQ(judged.device.value().device, "cuda:1");
    }
    EXPECT_THAT(said.take_all({}),
                testing::ElementsAre("Retired cuda:0, leaving 1 of 2: fell off the bus"));
  }
}

TEST_F(Pool, NoRunOfBadAnswersRetiresACardThatRecovers) {
  int checks = 0;
  judges.check = [&](const DeviceInfo&) {
    if (++checks % 3 != 0) throw std::runtime_error("still busy");
  };
  std::vector<std::string> answers;
  for (const char* answer : {"runtime_error", "timeout", "wrong_output"})
    answers.insert(answers.end(), 10, answer);
  for (const Judged& judged : judge(answers))
    EXPECT_EQ(name_of(judged.verdict.status), judged.answer);
  EXPECT_EQ(runs, 30);
  EXPECT_EQ(state.working_devices(), 1);
}

TEST_F(Pool, AnAnswerThatBreaksCardsIsStoppedAtTheSecond) {
  use_cards(4);
  EXPECT_EQ(judge({"lethal"})[0].verdict.status, Status::runtime_error);
  EXPECT_EQ(state.working_devices(), 2);
}

TEST_F(Pool, BlamesNoAnswerWhenEveryCardFails) {
  use_cards(3);
  for (auto& card : dead) card = true;
  for (const Judged& judged : judge(std::vector<std::string>(9, "correct"))) {
    EXPECT_EQ(judged.ending, Ending::no_device_left);
    EXPECT_THAT(judged.verdict.message, HasSubstr("fell off the bus"));
  }
  EXPECT_EQ(state.unfinished, 0);
}

}  // namespace
}  // namespace warpmark
