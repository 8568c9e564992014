// The sweep's loop, between fake models and fake judges.

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <future>
#include <map>

#include "core/support/files.h"
#include "harness/sweep/preparation.h"
#include "harness/sweep/sweep_specs.h"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Script = std::function<ProviderResult(const ModelRequest&)>;

class ScriptedModel final : public Provider {
 public:
  explicit ScriptedModel(Script script) : script_(std::move(script)) {}
  void submit(ModelRequest request, Completion done) override { done(script_(request)); }
  void withdraw() override {}

 private:
  Script script_;
};

// The fake judges read the verdict off the answer.
ModelReply reply_that_is(const std::string& word) {
  return {.text = "torch::Tensor forward(torch::Tensor x) { " + word + "; }",
          .finish_reason = "stop",
          .prompt_tokens = 0,
          .completion_tokens = 1};
}

Verdict verdict_on(const JudgeRequest& task) {
  const auto says = [&](const char* word) { return task.answer.find(word) != std::string::npos; };
  if (says("broken")) return {Status::compile_error, "an undeclared name"};
  if (says("unlucky")) throw std::runtime_error("the judge died");
  return {Status::correct, "", Timing{TimingSource::estimate, {3}, {says("quick") ? 1.0 : 6.0}}};
}

class Coordinator : public testing::Test {
 protected:
  // Stored, and still without its models.
  Sweep open(std::size_t models) {
    plan.models.resize(models, {.model = "mock:m", .prices = Prices{0, 1e6}});
    for (char label = 'a'; PlannedModel& model : plan.models) model.label = label++;
    Sweep sweep{
        .problems = {{.id = "1/1", .level = 1}}, .judges = judges, .max_cost = plan.max_cost};
    auto specs = planned_specs(plan);
    complete_specs(specs, sweep.problems, {}, true);
    sweep.families = group_into_families(store.open_sweep(specs));
    for (RunFamily& family : sweep.families) {
      family.prompts = std::make_shared<std::vector<std::string>>(1, "Write a kernel.\n");
    }
    return sweep;
  }

  SweepEnd start(const std::vector<Script>& scripts) {
    Sweep sweep = open(scripts.size());
    for (const Script& script : scripts) {
      const auto recorded = [this, script](const ModelRequest& request) {
        requests.push_back(request);
        return script(request);
      };
      sweep.models.push_back({script ? std::make_unique<ScriptedModel>(recorded) : nullptr, 4});
    }
    return run_sweep(sweep, store);
  }

  static Script by_turn(const std::vector<std::string>& words) {
    return [words](const ModelRequest& request) { return reply_that_is(words.at(request.turn)); };
  }

  Attempt attempt(const std::string& run, int turn, int sample = 0) const {
    return store.attempt({store.find_run(run).value().id, "1/1", sample, turn});
  }

  std::vector<int> turns_asked() {
    std::vector<int> turns;
    for (const ModelRequest& request : std::exchange(requests, {})) turns.push_back(request.turn);
    return turns;
  }

  TemporaryFolder folder;
  Store store{folder.path() / "warpmark.db"};
  SweepPlan plan{.name = "s"};
  std::optional<Judges> judges = Judges{.evaluate = verdict_on, .abandon = [] {}};
  std::vector<ModelRequest> requests;
};

TEST_F(Coordinator, CountsNoStepAsDoneThatTheNextStartRetries) {
  Sweep sweep = open(1);
  sweep.models.push_back({std::make_unique<ScriptedModel>(by_turn({"unlucky"})), 1});
  std::vector<std::int64_t> steps_left;
  sweep.share.on_progress = [&](std::int64_t steps) { steps_left.push_back(steps); };
  run_sweep(sweep, store);
  EXPECT_EQ(steps_left.back(), 1);
}

TEST_F(Coordinator, BuysAndJudgesTheFirstTurnOfAllFeedbackModesOnce) {
  plan.refinements = {{2, Feedback::none}, {2, Feedback::execution}, {2, Feedback::profile}};
  std::vector<bool> profiled;
  judges->evaluate = [&](const JudgeRequest& task) {
    profiled.push_back(task.settings.with_profile);
    return verdict_on(task);
  };
  EXPECT_EQ(start({by_turn({"broken", "quick"})}).stop_reason, "");
  EXPECT_THAT(turns_asked(), ElementsAre(0, 1, 1, 1));
  EXPECT_TRUE(profiled.at(0));
  EXPECT_EQ(std::ranges::count(profiled, true), 2);
  EXPECT_EQ(profiled.size(), 4U);

  EXPECT_FALSE(attempt("s/none", 0).reply->is_copy);
  EXPECT_TRUE(attempt("s/profile", 0).reply->is_copy);
  EXPECT_EQ(attempt("s/profile", 0).judgement, attempt("s/none", 0).judgement);
  EXPECT_THAT(attempt("s/none", 1).reply->prompt, HasSubstr("broken"));
  EXPECT_THAT(attempt("s/none", 1).reply->prompt, Not(HasSubstr("an undeclared name")));
  EXPECT_THAT(attempt("s/execution", 1).reply->prompt, HasSubstr("an undeclared name"));
}

TEST_F(Coordinator, EndsASampleAtItsTargetSpeedup) {
  plan.refinements = {{.turns = 5, .stop_at_speedup = 2}};
  const Script script = by_turn({"broken", "slow", "quick"});
  start({script});
  start({script});
  EXPECT_THAT(turns_asked(), ElementsAre(0, 1, 2));
}

TEST_F(Coordinator, GoesOnAfterACutOffReplyButNotAfterAnOverflow) {
  plan.refinements = {{.turns = 5}};
  const Script script = [](const ModelRequest& request) {
    ModelReply reply = reply_that_is("quick");
    reply.finish_reason = request.turn == 0 ? "length" : "context_overflow";
    return reply;
  };
  start({script});
  start({script});
  EXPECT_THAT(turns_asked(), ElementsAre(0, 1));
  for (const int turn : {0, 1})
    EXPECT_EQ(attempt("s", turn).judgement->verdict.status, Status::no_answer);
}

TEST_F(Coordinator, StallsASampleAtAFailureOfOursAndResumesThere) {
  plan.refinements = {{.turns = 3}};
  const Script script = by_turn({"slow", "unlucky", "quick"});
  EXPECT_THAT(start({script}).stop_reason, HasSubstr("1 attempt"));
  EXPECT_THAT(turns_asked(), ElementsAre(0, 1));
  judges->evaluate = [](const JudgeRequest&) { return Verdict{Status::wrong_output}; };
  EXPECT_EQ(start({script}).stop_reason, "");
  EXPECT_THAT(turns_asked(), ElementsAre(2));
  EXPECT_EQ(attempt("s", 0).judgement->verdict.status, Status::correct);
}

TEST_F(Coordinator, StopsOnlyTheModelWhoseKeyIsRefused) {
  plan.samples = 50;
  const SweepEnd end = start(
      {[](const ModelRequest&) { return ProviderFailure{"bad key", true}; }, by_turn({"quick"})});
  EXPECT_EQ(end.stop_reason, "mock:m: bad key");
  EXPECT_EQ(end.replies_stored, 50);
  EXPECT_EQ(requests.size(), 50U + 4);
}

TEST_F(Coordinator, CountsEarlierStartsAgainstTheCostLimitAndCopiesNot) {
  plan.samples = 10;
  plan.refinements = {{2, Feedback::none}, {2, Feedback::execution}};
  const Script script = by_turn({"slow", "quick"});
  for (const auto& [limit, bought] : {std::pair(7.5, 7U), {7.5, 7U}, {12, 12U}}) {
    plan.max_cost = limit;
    EXPECT_THAT(start({script}).stop_reason, HasSubstr("--max-cost"));
    EXPECT_EQ(requests.size(), bought);
  }
  plan.max_cost = 30;
  EXPECT_EQ(start({script}).stop_reason, "");
}

TEST_F(Coordinator, GeneratesAloneEveryTurnThatNeedsNoVerdict) {
  plan.refinements = {{3, Feedback::none}, {3, Feedback::execution}};
  const Script script = by_turn({"broken", "slow", "quick"});
  const auto with_judges = std::exchange(judges, std::nullopt);
  EXPECT_EQ(start({script}).waiting_for_verdict, 3);
  EXPECT_THAT(turns_asked(), ElementsAre(0, 1, 2));

  judges = with_judges;
  EXPECT_EQ(start({nullptr}).waiting_for_reply, 1);
  EXPECT_TRUE(attempt("s/none", 2).is_final());

  plan.name = "together";
  start({script});
  EXPECT_EQ(attempt("together/none", 2).reply, attempt("s/none", 2).reply);
}

TEST_F(Coordinator, StoresAReplyBeforeJudgingIt) {
  judges->evaluate = [&](const JudgeRequest& task) {
    const Store other(folder.path() / "warpmark.db", Store::Access::read_only);
    EXPECT_TRUE(other.attempt({other.runs().at(0).id, "1/1"}).reply);
    return verdict_on(task);
  };
  start({by_turn({"quick"})});
  EXPECT_EQ(attempt("s", 0).judgement->verdict.status, Status::correct);
}

TEST_F(Coordinator, StoresTheRepliesUnderWayBeforeGivingUpOnAFaultOfOurs) {
  // Holds back its second reply until the sweep asks no more.
  struct SlowModel final : Provider {
    void submit(ModelRequest request, Completion done) override {
      request.sample == 0 ? done(reply_that_is("quick")) : void(held = std::move(done));
    }
    void withdraw() override { held(reply_that_is("late")); }
    Completion held;
  };
  plan.samples = 2;
  judges->evaluate = [](const JudgeRequest&) {
    return Verdict{Status::correct, "", Timing{TimingSource::estimate, {3}, {-1}}};
  };
  Sweep sweep = open(1);
  sweep.models.push_back({std::make_unique<SlowModel>(), 2});
  EXPECT_THROW(run_sweep(sweep, store), std::invalid_argument);
  EXPECT_TRUE(attempt("s", 0, 1).reply);
}

TEST_F(Coordinator, OutlastsAnotherProgramsLockOnTheDatabase) {
  // An extension is handed each new connection, so it can shorten the store's minute of patience.
  static sqlite3* opened = nullptr;
  const auto note_connection = reinterpret_cast<void (*)()>(+[](sqlite3* database, char**, void*) {
    opened = database;
    return SQLITE_OK;
  });
  sqlite3_auto_extension(note_connection);
  Store impatient(folder.path() / "warpmark.db");
  sqlite3_cancel_auto_extension(note_connection);

  Sweep sweep = open(1);
  sweep.models.push_back({std::make_unique<ScriptedModel>(by_turn({"quick"})), 1});
  struct Lock {
    sqlite3* holder = nullptr;
    int refusals = 0;
    ~Lock() { sqlite3_close(holder); }
  } lock;
  sqlite3_open((folder.path() / "warpmark.db").c_str(), &lock.holder);
  ASSERT_EQ(sqlite3_exec(lock.holder, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr), SQLITE_OK);
  const auto give_up = [](void* data, int) {
    Lock& held = *static_cast<Lock*>(data);
    if (++held.refusals == 3) sqlite3_exec(held.holder, "COMMIT", nullptr, nullptr, nullptr);
    return 0;
  };
  sqlite3_busy_handler(opened, give_up, &lock);

  EXPECT_EQ(run_sweep(sweep, impatient).stop_reason, "");
  EXPECT_EQ(lock.refusals, 3);
  EXPECT_TRUE(attempt("s", 0).is_final());
}

TEST_F(Coordinator, StopsWhenNoDeviceIsLeftAndResumesLater) {
  const Judges working = *judges;
  judges->evaluate = [](const JudgeRequest&) { return Verdict{Status::timeout}; };
  judges->check = [](const DeviceInfo&) { throw std::runtime_error("hung"); };
  judges->recovery_time = {};
  EXPECT_THAT(start({by_turn({"quick"})}).stop_reason, HasSubstr("no working device is left"));
  EXPECT_FALSE(attempt("s", 0).judgement);

  judges = working;
  EXPECT_EQ(start({by_turn({"quick"})}).stop_reason, "");
  EXPECT_EQ(attempt("s", 0).judgement->verdict.status, Status::correct);
  EXPECT_EQ(requests.size(), 1);
}

TEST_F(Coordinator, AsksAndCompilesWhileTheDeviceIsBusy) {
  plan.samples = 20;
  std::promise<void> all_compiled;
  const auto compiled = all_compiled.get_future();
  std::atomic<int> compilations = 0;
  int evaluations = 0;
  judges->compilations_at_once = 2;
  judges->compile = [&](const JudgeRequest& task) {
    if (++compilations == plan.samples) all_compiled.set_value();
    const Verdict verdict = verdict_on(task);
    return verdict.status == Status::correct ? std::nullopt : std::optional(verdict);
  };
  judges->evaluate = [&](const JudgeRequest& task) {
    EXPECT_EQ(compiled.wait_for(std::chrono::seconds(20)), std::future_status::ready);
    ++evaluations;
    return verdict_on(task);
  };
  start({[](const ModelRequest& request) {
    return reply_that_is(request.sample % 4 == 0 ? "quick" : "broken");
  }});
  EXPECT_EQ(evaluations, 5);
  EXPECT_EQ(attempt("s", 0, 19).judgement->verdict.status, Status::compile_error);
}

}  // namespace
}  // namespace warpmark
