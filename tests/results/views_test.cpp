// The SQL views repeat the rules of scoring, so they are held to the scores.

#include <gmock/gmock.h>

#include <random>

#include "core/support/files.h"
#include "results/score/trajectory.h"
#include "results/store/database_file.h"
#include "results/store/store.h"
#include "tests/results/sample_runs.h"
#include "tests/results/test_store.h"

namespace warpmark {
namespace {

class Views : public testing::Test {
 protected:
  // With every status, speedups on both sides of each threshold, gaps, and verdicts after the end.
  warpmark::Run add_random_run(const RunSpec& spec) {
    const auto run = store.open_run(spec);
    std::vector<AttemptWrite> writes;
    for (const RunProblem& problem : spec.problems) {
      for (int place = 0; place < spec.samples * spec.refinement.turns; ++place) {
        const AttemptKey key{run.id, problem.id, place % spec.samples, place / spec.samples};
        if (problem.name == "unstarted" || one_in(6)) continue;
        if (!one_in(10)) writes.push_back({key, random_reply()});
        if (!one_in(10)) writes.push_back({key, random_judgement()});
      }
    }
    store.save(writes);
    return run;
  }

  static RunSpec spec_named(const std::string& name, Protocol protocol,
                            std::optional<double> stop) {
    RunSpec spec = spec_of(6, {{"own"}, {"3/1", 3, "unstarted"}, {"2/0", 2, "", "", "constant"}});
    for (int i = 1; i < 12; ++i) {
      spec.problems.push_back({std::to_string(1 + i % 2) + "/" + std::to_string(i), 1 + i % 2});
    }
    spec.name = name;
    spec.settings = {.device = "cuda:0", .protocol = protocol};
    spec.refinement = {.turns = 3, .stop_at_speedup = stop};
    return spec;
  }

  // From the column `problems` on.
  static void expect_row(sqlite::Statement row, const Score& score) {
    ASSERT_TRUE(row.step());
    EXPECT_EQ(row.integer(0), score.problems);
    for (const int p : {0, 1, 2}) EXPECT_NEAR(row.real(1 + p), score.fast_p.at(p), 1e-12) << p;
    EXPECT_EQ(row.integer(4), score.unfinished());
    EXPECT_EQ(row.is_null(5), !score.usage.cost);
    EXPECT_NEAR(row.real(5), score.usage.cost.value_or(0), 1e-9);
    EXPECT_FALSE(row.step());
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "runs.db";
  TestStore store{path};
  sqlite::Connection database = open_for_reading(path, schema_migrations());

 private:
  bool one_in(unsigned count) { return engine_() % count == 0; }

  StoredReply random_reply() {
    StoredReply reply{.is_last = one_in(8)};
    if (!one_in(5)) reply.prompt_tokens = engine_() % 1000;
    if (!one_in(5)) reply.completion_tokens = engine_() % 1000;
    if (one_in(2)) reply.cached_tokens = engine_() % 1000;
    if (reply.cached_tokens > 500) reply.cache_write_tokens = *reply.cached_tokens / 2;
    if (reply.cached_tokens > 800) reply.billed_cost = 0.004;
    return reply;
  }

  Judgement random_judgement() {
    const auto status = static_cast<Status>(engine_() % EnumNames<Status>::names.size());
    Verdict verdict{one_in(3) ? Status::correct : status};
    if (verdict.status != Status::correct || one_in(10)) return {"code", verdict};
    Timing& timing = verdict.timing.emplace(Timing{TimingSource::cupti});
    const double centre_us = 5.0 * static_cast<double>(1 + engine_() % 5);
    // A single round gives no interval.
    for (int round = one_in(4) ? 1 : 15; round > 0; --round) {
      timing.reference_samples_us.push_back(centre_us + static_cast<double>(engine_() % 4) - 1);
      timing.answer_samples_us.push_back(10);
    }
    return {"code", verdict};
  }

  std::mt19937 engine_{1};
};

TEST_F(Views, GiveTheFiguresOfScore) {
  std::vector specs{spec_named("strict", Protocol::strict, {}),
                    spec_named("stops", Protocol::strict, 1),
                    spec_named("stops at once", Protocol::strict, 0),
                    spec_named("lenient", Protocol::kernelbench, 2)};
  specs[0].prices = {3, 15, 0.3};
  specs[1].prices = {3, 15};
  const std::string select = "SELECT problems, fast_0, fast_1, fast_2, unfinished, cost FROM ";
  for (const RunSpec& spec : specs) {
    SCOPED_TRACE(spec.name);
    const RunScore score = score_run(store, add_random_run(spec));
    EXPECT_GT(score.overall.fast_p.at(2), 0);
    expect_row(database.query(select + "run_scores WHERE run = ?", spec.name), score.overall);
    for (const auto& [level, of_level] : score.levels) {
      expect_row(
          database.query(select + "level_scores WHERE run = ? AND level = ?", spec.name, level),
          of_level);
    }
  }
}

TEST_F(Views, TakeTheBestTurnOfASampleAsShowDoes) {
  RunSpec spec = spec_of(static_cast<int>(all_values<Status>().size()), {{"1/1", 1}});
  spec.refinement.turns = spec.samples;
  const auto run = store.open_run(spec);
  // Sample N has all but the N best statuses.
  auto statuses = all_values<Status>();
  std::ranges::sort(statuses, [](Status a, Status b) { return is_better({"", a}, {"", b}); });
  std::vector<AttemptWrite> writes;
  for (int sample = 0; sample < spec.samples; ++sample) {
    for (int turn = 0; turn < spec.samples - sample; ++turn) {
      writes.push_back({{run.id, "1/1", sample, turn},
                        Judgement{.verdict = {statuses.at(spec.samples - 1 - turn)}}});
    }
  }
  store.save(writes);
  auto row = database.query("SELECT status FROM sample_results ORDER BY sample");
  for (const Status status : statuses) {
    ASSERT_TRUE(row.step());
    if (!is_retried(status)) {
      EXPECT_EQ(row.text(0), name_of(status));
    }
  }
}

TEST_F(Views, AreEmptyForAnEmptyDatabaseAndHaveNoShareOfNoProblems) {
  EXPECT_EQ(database.integer("SELECT count(*) FROM run_scores"), 0);
  store.open_run(spec_of(1, {{"1/1", 1, "", "", "constant"}}));
  EXPECT_EQ(database.integer("SELECT problems = 0 AND fast_0 IS NULL FROM run_scores"), 1);
}

TEST_F(Views, ComeWithTheMigrationOfAnOlderFile) {
  const Migrations& steps = schema_migrations();
  const auto old = folder.path() / "old.db";
  open_for_writing(old, {5, {steps.steps[0]}}).run_script(R"(
    INSERT INTO texts VALUES (1, 'a', 'asked'), (2, 'b', 'said'), (3, 'c', 'code'), (4, 'd', '{}');
    INSERT INTO runs (id, name, model, base_url, generation, samples, settings, device_info)
    VALUES (1, 'old', 'm', '', '{}', 2, '{}', '{"gpu": {"name": "L40S"}}');
    INSERT INTO run_problems VALUES (1, '1/19', 0, 1, 'relu', 1, '', 'cpp');
    INSERT INTO attempts VALUES (1, 1, '1/19', 0, 0);
    INSERT INTO replies (attempt_id, prompt_id, text_id, reasoning_id, raw_id, finish_reason)
    VALUES (1, 1, 2, 4, 4, 'stop');
    INSERT INTO verdicts (attempt_id, status, message_id, answer_id, device_info_id, speedup)
    VALUES (1, 'correct', 4, 3, 4, 1.5);)");
  for (const auto open : {open_for_reading, open_for_writing}) {
    auto migrated = open(old, steps);
    auto row = migrated.query(
        "SELECT printf('%s %s %s %s %s %s %s', run, gpu, protocol, baseline, prompt, reply, "
        "answer) "
        "FROM attempt_texts");
    ASSERT_TRUE(row.step());
    EXPECT_EQ(row.text(0), "old L40S strict eager asked said code");
    EXPECT_EQ(migrated.integer("SELECT unfinished FROM run_scores WHERE fast_1 = 0.5"), 1);
  }
}

}  // namespace
}  // namespace warpmark
