#include "results/store/store.h"

#include <gmock/gmock.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <thread>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/verdict/profile.h"
#include "results/score/score.h"
#include "results/score/trajectory.h"
#include "results/store/database_file.h"
#include "tests/results/test_store.h"

namespace warpmark {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

Judgement timed(TimingSource source, double answer_us = 0.1) {
  return {
      "code",
      {Status::correct, "",
       Timing{
           source, {1.0 / 3, 2, 1e-7}, std::vector(3, answer_us), {TimingFlag::gpu_shared}, 0.25},
       Accuracy{1e-7}}};
}

Judgement untimed(Status status) { return {.verdict = {status, "why"}}; }

class StoreTest : public testing::Test {
 protected:
  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "results.db";
  RunSpec spec{.name = "first",
               .model = "openai-compatible:m",
               .base_url = "http://localhost/v1",
               .generation = {0.7, 100},
               .samples = 20,
               .settings = {.dims = {{"n", 4}}, .seed = UINT64_MAX},
               .device_info = {"virtual", {.name = "H100"}, {{"warpmark", "1"}}},
               .problems = {{"2/40", 2, "matmul", "source a"}, {"1/19", 1, "relu", "source b"}}};
};

TEST_F(StoreTest, KeepsRunsAcrossOpenings) {
  TestStore(path).open_run(spec);
  spec.sweep = spec.name;
  RunSpec other = spec;
  other.name = "another/run";
  other.generation = {};
  other.sweep = "another";
  other.prompt = {"mine", "Write {{ source }}"};
  other.refinement = {3, Feedback::profile, 2, StartingPoint::best, 1.5, 99};
  other.prices = {1, 2, 0.5};
  other.answers_from = "first";
  other.has_device = false;
  TestStore(path).open_run(other);

  const TestStore store(path, Store::Access::read_only);
  ASSERT_EQ(store.runs().size(), 2U);
  EXPECT_EQ(store.runs()[0].spec, spec);
  EXPECT_EQ(store.find_run("another/run").value().spec, other);
  EXPECT_THAT(store.runs()[0].created_at, testing::MatchesRegex("....-..-..T..:..:..Z"));
  EXPECT_FALSE(store.find_run("absent"));
}

TEST_F(StoreTest, ResumesInAnyOrderAndWithNewerSoftware) {
  TestStore store(path);
  const auto id = store.open_run(spec).id;
  std::swap(spec.problems[0], spec.problems[1]);
  spec.device_info.versions["warpmark"] = "2";
  EXPECT_EQ(store.open_run(spec).id, id);
}

TEST_F(StoreTest, NamesEachDifferenceThatPreventsResuming) {
  TestStore store(path);
  store.open_run(spec);
  RunSpec changed = spec;
  changed.model = "dir:x";
  changed.base_url = "";
  changed.generation.temperature.reset();
  changed.samples = 2;
  changed.settings.seed = UINT64_MAX - 1;
  changed.settings.size = Size::full;
  changed.device_info.gpu.name = "L40S";
  changed.problems = {{"1/19", 1, "relu", "edited"}, {"3/1", 3, "mlp", ""}};
  for (const char* phrase :
       {"model was", "base URL was", "temperature was 0.7, now unset", "samples was 20, now 2",
        "seed was", R"(size was "small", now "full")", "GPU name was", "added: 3/1",
        "removed: 2/40", "source changed: 1/19"}) {
    EXPECT_THAT([&] { store.open_run(changed); },
                testing::ThrowsMessage<UsageError>(HasSubstr(phrase)));
  }
  spec.sweep = spec.name;
  EXPECT_EQ(store.find_run("first").value().spec, spec);
}

TEST_F(StoreTest, RefusesARunWithNothingToDo) {
  TestStore store(path);
  EXPECT_THROW(store.open_run({.problems = spec.problems}), UsageError);
  EXPECT_THROW(store.open_run({.name = "a", .samples = 0, .problems = spec.problems}), UsageError);
  EXPECT_THROW(store.open_run({.name = "a"}), UsageError);
}

TEST_F(StoreTest, KeepsEveryByteAndSample) {
  TestStore store(path);
  const AttemptKey key{store.open_run(spec).id, "1/19", 3};
  EXPECT_FALSE(store.attempt(key).reply);
  const StoredReply reply{"a\0b"s, "\xFF\xC3", "", "st\0p"s, 1LL << 40, std::nullopt,
                          0,       "\0"s,      7,  true,     {"top_p"}, true};
  Judgement judgement = timed(TimingSource::cupti);
  judgement.verdict.message = "\0\xFE"s;
  judgement.verdict.findings = {{FindingKind::shared_race, "answer.cu:3: one", "answer.cu", 3},
                                {.text = "another"}};
  judgement.verdict.printed = "\xFF\0"s;
  judgement.verdict.profile = std::make_shared<Profile>(Profile{.diagnosis = "memory-bound"});
  judgement.verdict.card_use = {0.5,  2,      3,   {{"timing", 2}}, 0.25, 1500,
                                {11}, {1510}, {9}, {15, 16}};
  judgement.device_info = spec.device_info;
  EXPECT_TRUE(store.save_reply(key, reply));
  EXPECT_FALSE(store.attempt(key).judgement);
  EXPECT_TRUE(store.save_verdict(key, judgement));

  const Attempt attempt = TestStore(path, Store::Access::read_only).attempt(key);
  EXPECT_EQ(attempt.reply, reply);
  EXPECT_EQ(attempt.judgement, judgement);
  EXPECT_EQ(attempt.judgement.value().verdict.card_use, judgement.verdict.card_use);
}

Judgement of_first_revision(Judgement judgement) {
  judgement.strict_revision = 1;
  return judgement;
}

TEST_F(StoreTest, MigratesAFileOfVersion5AndResumesItsRuns) {
  open_for_writing(path, {5, {schema_migrations().steps[0]}}).run_script(R"(
    INSERT INTO texts VALUES (1, 'a', 'text'), (2, 'b', '{}'), (3, 'c', '["a race"]');
    INSERT INTO runs (id, name, sweep, model, base_url, generation, samples, settings, device_info)
    VALUES (1, 'old', 'old', 'm', '', '{}', 2, '{"seed":7,"protocol":"strict"}', '{}');
    INSERT INTO run_problems VALUES (1, '1/19', 0, 1, 'relu', 1, '', 'cpp');
    INSERT INTO attempts VALUES (1, 1, '1/19', 0, 0);
    INSERT INTO replies VALUES (1, 1, 1, 1, 1, 'stop', 3, 4, NULL, '', NULL, 0, '[]', 0, NULL);
    INSERT INTO verdicts (attempt_id, status, message_id, answer_id, device_info_id, warnings_id)
    VALUES (1, 'timeout', 1, 1, 2, 3);)");
  RunSpec old{.name = "old",
              .model = "m",
              .samples = 2,
              .settings = {.seed = 7},
              .problems = {{"1/19", 1, "relu", "text"}},
              .sweep = "old"};
  TestStore store(path);
  EXPECT_EQ(store.open_run(old).spec, old);
  EXPECT_EQ(store.attempt({1, "1/19"}).reply,
            (StoredReply{"text", "text", "text", "stop", 3, 4, {}, "text"}));
  EXPECT_EQ(
      store.attempt({1, "1/19"}).judgement,
      of_first_revision(
          {"text",
           {.status = Status::timeout, .message = "text", .findings = {{.text = "a race"}}}}));
  Judgement loaded = untimed(Status::wrong_output);
  loaded.verdict.loading = {WeightsRoute::name, "Thrust"};
  store.save_verdict({1, "1/19", 1}, loaded);
  EXPECT_EQ(store.attempt({1, "1/19", 1}).judgement, loaded);
  old.settings.baseline = Baseline::compile;
  EXPECT_THROW(store.open_run(old), UsageError);
}

TEST_F(StoreTest, SavesABatchInOrderOrNotAtAll) {
  TestStore store(path);
  spec.refinement.turns = 2;
  const AttemptKey key{store.open_run(spec).id, "1/19", 3, 1};
  const StoredReply reply{.prompt_tokens = 9, .cached_tokens = 4, .is_copy = true, .is_last = true};
  Judgement judgement = timed(TimingSource::cupti);
  judgement.verdict.timing->reference_samples_us = {1, 2, 3, 4, 5, 6, 7};
  judgement.verdict.timing->answer_samples_us.assign(7, 2);
  EXPECT_THROW(store.save({{key, reply}, {{key.run_id, "1/19", 3, 2}, reply}}),
               std::invalid_argument);
  EXPECT_FALSE(store.attempt(key).reply);
  EXPECT_THAT(store.save({{key, reply}, {key, reply}, {key, judgement}, {key, judgement}}),
              testing::ElementsAre(true, false, true, false));

  Outcome stored = store.outcomes(key.run_id).at(0);
  stored.answer_id.reset();
  EXPECT_EQ(stored, outcome_of(key, judgement.verdict, true));
  const ReplyUsage usage = store.usage(key.run_id).at(0);
  EXPECT_EQ(std::tie(usage.key.sample, usage.key.turn, usage.prompt_tokens, usage.cached_tokens),
            std::tuple(3, 1, 9, 4));
  EXPECT_TRUE(usage.is_copy && usage.is_last && !usage.completion_tokens);
}

TEST_F(StoreTest, SaysThatTheDiskIsFullAndGoesOnOnceItIsNot) {
  const auto fill_and_free = [&] {
    TestStore store(path);
    const auto id = store.open_run(spec).id;
    store.save_reply({id, "1/19", 0}, {.text = "before"});
    const std::vector<AttemptWrite> batch{
        {{id, "1/19", 1}, StoredReply{.text = "small"}},
        {{id, "1/19", 2}, StoredReply{.text = std::string(1 << 20, 'x')}}};
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{1 << 19, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    try {
      store.save(batch);
    } catch (const sqlite::Error& error) {
      std::fputs(error.what(), stderr);
    }
    setrlimit(RLIMIT_FSIZE, &usual);
    _exit(store.save(batch) == std::vector{true, true} ? 0 : 1);
  };
  EXPECT_EXIT(fill_and_free(), testing::ExitedWithCode(0), "results.db: the disk is full");
  EXPECT_EQ(TestStore(path).usage(1).size(), 3U);
}

TEST_F(StoreTest, StoresARepeatedTextOnce) {
  TestStore store(path);
  const auto id = store.open_run(spec).id;
  for (const int sample : {0, 1}) store.save_reply({id, "1/19", sample}, {.prompt = "same"});
  EXPECT_EQ(sqlite::Connection(path, SQLITE_OPEN_READONLY)
                .integer("SELECT count(*) FROM texts WHERE content = 'same'"),
            1);
}

TEST_F(StoreTest, ReplacesOnlyRetriedVerdictsAndNeverAReply) {
  TestStore store(path);
  const AttemptKey key{store.open_run(spec).id, "1/19"};
  EXPECT_TRUE(store.save_verdict(key, untimed(Status::provider_error)));
  EXPECT_TRUE(store.save_reply(key, {.text = "bought"}));
  EXPECT_FALSE(store.attempt(key).judgement);
  EXPECT_TRUE(store.save_verdict(key, untimed(Status::harness_error)));
  EXPECT_FALSE(store.attempt(key).is_final());
  EXPECT_FALSE(store.save_reply(key, {.text = "again"}));
  EXPECT_TRUE(store.save_verdict(key, untimed(Status::unsupported)));
  EXPECT_FALSE(store.save_verdict(key, timed(TimingSource::cupti)));

  const Attempt attempt = store.attempt(key);
  EXPECT_TRUE(attempt.is_final());
  EXPECT_EQ(attempt.reply.value().text, "bought");
  EXPECT_EQ(attempt.judgement, untimed(Status::unsupported));
}

TEST_F(StoreTest, RefusesAttemptsThatTheRunDidNotAskFor) {
  TestStore store(path);
  const auto id = store.open_run(spec).id;
  for (const AttemptKey& key : {AttemptKey{id, "9/9"},
                                {id, "1/19", 20},
                                {id + 1, "1/19"},
                                {id, "1/19", -1},
                                {id, "1/19", 0, 1},
                                {id, "1/19", 0, -1}}) {
    EXPECT_THROW(store.save_reply(key, {}), std::invalid_argument);
  }
}

TEST_F(StoreTest, ARefusedTimingChangesNothing) {
  TestStore store(path);
  const auto id = store.open_run(spec).id;
  store.save_verdict({id, "2/40"}, timed(TimingSource::estimate));
  const AttemptKey key{id, "1/19"};
  store.save_verdict(key, untimed(Status::harness_error));
  EXPECT_THROW(store.save_verdict(key, timed(TimingSource::cupti)), std::invalid_argument);
  EXPECT_THROW(store.save_verdict(key, timed(TimingSource::estimate, NAN)), std::invalid_argument);
  EXPECT_EQ(store.attempt(key).judgement, untimed(Status::harness_error));
}

TEST_F(StoreTest, ScoresOneRunsVerdicts) {
  TestStore store(path);
  spec.samples = 2;
  const auto run = store.open_run(spec);
  store.save_verdict({run.id, "1/19", 0}, timed(TimingSource::cupti, 0.25));
  store.save_verdict({run.id, "1/19", 1}, untimed(Status::timeout));
  store.save_reply({run.id, "2/40", 0}, {});
  spec.name = "another";
  store.save_verdict({store.open_run(spec).id, "2/40"}, timed(TimingSource::estimate));

  const RunScore score = score_run(store, run);
  EXPECT_EQ(score.overall.fast_p, (std::map<double, double>{{0, 0.25}, {1, 0.25}, {2, 0}}));
  EXPECT_EQ(score.overall.pending, 2);
  EXPECT_EQ(score.timing_source, TimingSource::cupti);
}

TEST_F(StoreTest, AReplyOutlivesAKilledProcess) {
  const auto save_and_die = [&] {
    TestStore store(path);
    store.save_reply({store.open_run(spec).id, "1/19"}, {.text = "bought"});
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(save_and_die(), testing::KilledBySignal(SIGKILL), "");
  TestStore store(path);
  EXPECT_EQ(store.attempt({store.open_run(spec).id, "1/19"}).reply.value().text, "bought");
}

TEST_F(StoreTest, RacingProcessesAndThreadsStoreEachAttemptOnce) {
  const auto race = [&]() noexcept {
    TestStore store(path);
    const auto id = store.open_run(spec).id;
    std::atomic<int> wins = 0;
    const auto save_all = [&] {
      for (int sample = 0; sample < spec.samples; ++sample) {
        wins += store.save_reply({id, "1/19", sample}, {}) ? 1 : 0;
        wins += store.save_verdict({id, "1/19", sample}, untimed(Status::no_answer)) ? 1 : 0;
      }
    };
    std::thread other(save_all);
    save_all();
    other.join();
    return wins.load();
  };
  std::vector<pid_t> children;
  for (int i = 0; i < 4; ++i) {
    children.push_back(fork());
    ASSERT_NE(children.back(), -1);
    if (children.back() == 0) _exit(race());
  }
  int wins = 0;
  for (const pid_t child : children) {
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_TRUE(WIFEXITED(status));
    wins += WEXITSTATUS(status);
  }
  EXPECT_EQ(wins, 2 * spec.samples);
  const TestStore store(path);
  EXPECT_EQ(std::ssize(store.outcomes(store.runs().at(0).id)), spec.samples);
}

}  // namespace
}  // namespace warpmark
