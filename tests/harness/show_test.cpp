// Reading stored runs in the terminal, through the real executable.

#include "core/support/text.h"
#include "harness/judging/worker.h"
#include "harness/output/line_diff.h"
#include "results/store/store.h"
#include "tests/harness/command_line.h"
#include "tests/results/test_store.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Show : public CommandLine {
 protected:
  std::filesystem::path path(const std::string& name) const { return folder.path() / name; }

  static RunSpec spec_named(const std::string& name, const std::string& sweep = "") {
    return {.name = name,
            .model = "mock",
            .samples = 2,
            .settings = {.size = Size::full},
            .problems = {{"1/1", 1, "solved"},
                         {"1/2", 1, "failed"},
                         {"1/3", 1, "waiting"},
                         {"1/4", 1, "unasked"}},
            .sweep = sweep,
            .refinement = {.turns = 3}};
  }

  static Judgement timed(const std::string& code, double speedup) {
    return {code, {Status::correct, "matches", Timing{TimingSource::estimate, {speedup}, {1}}}};
  }

  // Half finished. The best answer is the middle turn of the second sample.
  void store_trial() const {
    TestStore store(path("warpmark.db"));
    const auto id = store.open_run(spec_named("night/trial", "night")).id;
    store.save({{{id, "1/1", 0, 0}, timed("slow\n", 0.5)},
                {{id, "1/1", 1, 0}, StoredReply{"the prompt", "the reply", "the reasoning"}},
                {{id, "1/1", 1, 0}, Judgement{"a\nb\n", {Status::compile_error, "b is undefined"}}},
                {{id, "1/1", 1, 1}, timed("a\nc\n", 3)},
                {{id, "1/1", 1, 2}, timed("a\nd\n", 2)},
                {{id, "1/2", 0, 0}, Judgement{"x", {Status::compile_error}}},
                {{id, "1/2", 1, 0}, Judgement{"y", {Status::wrong_output}}},
                {{id, "1/3", 1, 0}, StoredReply{.text = "unjudged"}}});
  }

  void expect_saved_answer_to_pass(const std::string& problem, const std::string& id,
                                   const std::string& code, const std::string& file) {
    const ChatServer server({chat_completion("Here it is:\n```\n" + code + "```\nEnjoy.")});
    const Printed run = warpmark(
        "run --name real --device virtual --model openai-compatible:mock "
        "--problems " +
        problem + " --base-url " + server.base_url());
    ASSERT_EQ(run.exit_status, 0) << run.error;
    EXPECT_THAT(warpmark("show real " + id + " --save " + file).out, HasSubstr("Saved " + id));
    EXPECT_EQ(read_file(path(file)), code);
    const Printed judged = warpmark("eval --device virtual " + problem + " " + file);
    EXPECT_EQ(judged.exit_status, 0) << judged.out << judged.error;
  }
};

TEST_F(Show, ListsTheProblemsOfAHalfFinishedRun) {
  store_trial();
  EXPECT_THAT(warpmark("show night").out,
              AllOf(HasSubstr("night/trial (mock): incomplete"), HasSubstr(R"(
problem  best            speedup (est.)  correct  sample  name
1/1      correct                  3.00x      2/2       1  solved (unfinished)
1/2      wrong_output                 -      0/2       1  failed (unfinished)
1/3      pending                      -      0/2       -  waiting (unfinished)
)")));
  const Json first = warpmark("show night/trial --json").json()["problems"][0];
  EXPECT_EQ(first["turn"], 1);
  EXPECT_EQ(first["unfinished"], 2);
  EXPECT_THAT(warpmark("show night 1/3").out,
              AllOf(HasSubstr("sample 1"), HasSubstr("not yet judged")));
  EXPECT_THAT(warpmark("show night 1/4").out, HasSubstr("Nothing is stored"));
}

TEST_F(Show, PrintsTheBestSampleWithDiffsAndTextsOnRequest) {
  store_trial();
  EXPECT_THAT(warpmark("show night 1/1").out,
              AllOf(HasSubstr("sample 1, the best"), HasSubstr("code:\n  a\n  b\n"),
                    HasSubstr("compile_error: b is undefined"),
                    HasSubstr("== turn 2: correct, 3.00x (estimate), the best\n\n"
                              "changes since turn 1:\n  @@ -1,2 +1,2 @@\n   a\n  -b\n  +c\n"),
                    Not(HasSubstr("the prompt")), Not(HasSubstr("the reply")),
                    Not(HasSubstr("incomplete"))));
  EXPECT_THAT(warpmark("show night 1/1 --prompts --replies --code").out,
              AllOf(HasSubstr("the prompt"), HasSubstr("the reasoning"), HasSubstr("the reply"),
                    HasSubstr("code:\n  a\n  d\n"), Not(HasSubstr("@@"))));
  EXPECT_THAT(warpmark("show night 1/1 --sample 0").out,
              AllOf(HasSubstr("  slow\n"), HasSubstr("unfinished")));
  const Json json = warpmark("show night 1/1 --json").json();
  EXPECT_EQ(json["best_turn"], 1);
  EXPECT_EQ(json["turns"][0]["prompt"], "the prompt");
  EXPECT_EQ(json["turns"][2]["diff"], "@@ -1,2 +1,2 @@\n a\n-c\n+d\n");
}

TEST_F(Show, SavesTheFastestAnswerAndOverwritesNothing) {
  store_trial();
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(warpmark("show night 1/1 --save new/best.cu").exit_status, 0);
  }
  expect_usage_error("show night 1/1 --sample 0 --save new/best.cu", "exists already");
  EXPECT_EQ(read_file(path("new/best.cu")), "a\nc\n");
  EXPECT_EQ(warpmark("show night 1/1 --sample 0 --save slow.cu --json").json()["saved"], "slow.cu");
  EXPECT_EQ(read_file(path("slow.cu")), "slow\n");
  expect_usage_error("show night 1/1 --save best.py", "such as kernel.cu");
  expect_usage_error("show night 1/1 --save slow.cu/below.cu", "cannot write");
  expect_usage_error("show night 1/2 --save none.cu", "no correct answer to 1/2");
  EXPECT_FALSE(std::filesystem::exists(path("none.cu")));
}

TEST_F(Show, SavesCudaThatEvalFindsCorrect) {
  expect_saved_answer_to_pass("1/19", "1/19", example("level1/019_good.cu"), "best.cu");
}

TEST_F(Show, SavesPythonThatEvalFindsCorrect) {
  if (!has_python_worker()) GTEST_SKIP() << "this build has no Python";
  write_file(path("softsign.py"), read_file(shared_path("examples/python/problem.py")));
  expect_saved_answer_to_pass("softsign.py", "softsign",
                              read_file(shared_path("examples/python/answer.py")), "best.py");
}

TEST_F(Show, SaysWhatCanBeShown) {
  expect_usage_error("show night", "there is no database");
  write_file(path("notes.txt"), "not a database");
  expect_usage_error("show night --db notes.txt", "not a Warpmark database");
  EXPECT_EQ(read_file(path("notes.txt")), "not a database");
  write_file(path("empty.db"), "");
  expect_usage_error("show night --db empty.db", "has no run named 'night'");
  store_trial();
  expect_usage_error("show night 1/11", "the nearest is '1/1'");
  expect_usage_error("show night 1/1 --sample 2", "the last is 1");
  expect_usage_error("show night 1/1 --sample -1", "they count from 0");
  expect_usage_error("show night --save best.cu", "need a problem");

  TestStore(path("warpmark.db"))
      .open_sweep({spec_named("both/a", "both"), spec_named("both/b", "both")});
  expect_usage_error("show both", "name one of its runs: both/a, both/b");
  EXPECT_THAT(warpmark("compare night both").out,
              HasSubstr("name one of its runs: both/a, both/b"));
  EXPECT_TRUE(warpmark("compare night both --json").json().at("paired").is_null());
  EXPECT_EQ(warpmark("compare night both/a --json").json()["paired"]["fast_p"]["2"]["a"], 0.125);
}

TEST_F(Show, NoCommandLetsStoredTextDriveTheTerminal) {
  // NOLINTNEXTLINE(misc-misleading-bidirectional)
  const std::string hostile = "<\033]0;x\a \r \x9B \xC2\x9B \x7F \u202E>";
  {
    TestStore store(path("warpmark.db"));
    for (const std::string sweep : {"a", "b"}) {
      RunSpec spec = spec_named(sweep + hostile, sweep);
      spec.model = spec.prompt.name = spec.device_info.gpu.name = sweep + hostile;
      spec.problems = {{"1/1", 1, hostile}, {hostile, 0, hostile}};
      const auto id = store.open_run(spec).id;
      const Verdict failed{.status = sweep == "a" ? Status::compile_error : Status::wrong_output,
                           .message = hostile,
                           .findings = {{.text = hostile}},
                           .printed = hostile};
      Judgement passed = timed(hostile + sweep, 2);
      passed.device_info = spec.device_info;
      store.save({{{id, "1/1", 0, 0}, StoredReply{hostile, hostile, hostile, hostile}},
                  {{id, "1/1", 0, 0}, Judgement{hostile, failed}},
                  {{id, "1/1", 0, 1}, passed},
                  {{id, hostile, 0, 0}, Judgement{hostile, failed}}});
    }
  }
  for (const std::string command :
       {"show a", "show a 1/1 --prompts --replies", "score", "compare a b", "export a --format csv",
        "export a --format jsonl"}) {
    for (const char* flag : {"", " --json"}) {
      const Printed printed = warpmark(command + flag);
      EXPECT_EQ(printed.exit_status, 0) << command << printed.error;
      EXPECT_THAT(printed.out, HasSubstr("]0;x")) << command << flag;
      EXPECT_EQ(printed.out.find_first_of("\033\a\r\x9B\x7F"), std::string::npos)
          << command << flag;
      EXPECT_EQ(printed.out, printable(printed.out)) << command << flag;
    }
  }
}

TEST(UnifiedDiff, GivesHunksWithContext) {
  const std::string middle = "1\n2\n3\n4\n5\n6\n7\n";
  EXPECT_EQ(unified_diff("old\n" + middle, "new\n" + middle + "end"),
            "@@ -1,4 +1,4 @@\n-old\n+new\n 1\n 2\n 3\n@@ -6,3 +6,4 @@\n 5\n 6\n 7\n+end\n");
  EXPECT_EQ(unified_diff("", "a\n"), "@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_EQ(unified_diff(middle, middle), "");
}

TEST(UnifiedDiff, ReplacesAHugeChangeWhole) {
  const std::string blank(100'000, '\n');
  EXPECT_THAT(unified_diff("a" + blank + "b", "c" + blank + "d"),
              testing::StartsWith("@@ -1,100001 +1,100001 @@\n-a\n-\n"));
}

}  // namespace
}  // namespace warpmark
