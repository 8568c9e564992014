// Whole sweeps through the real executable and a real HTTP server on loopback.

#include <atomic>
#include <future>

#include "core/problem/catalog.h"
#include "core/support/text.h"
#include "results/store/database_file.h"
#include "results/store/store.h"
#include "tests/harness/command_line.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class Sweeps : public CommandLine {
 protected:
  static std::string run_against(const std::string& base_url, const std::string& more) {
    return "run --name trial --model openai-compatible:mock --device virtual --json --base-url " +
           base_url + " " + more;
  }

  static ChatResponse reply_with(const std::string& code) {
    return chat_completion("<think>A draft first.</think>Here it is:\n```cuda\n" + code + "```");
  }

  // The example answer to whichever problem the prompt shows.
  static ChatResponse reply_with_example(const ChatRequest& request) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(shared_path("examples/answers"))) {
      if (file.path().extension() != ".cu") continue;
      const std::string level = file.path().parent_path().filename().string().substr(5);
      const std::string id = level + "/" + file.path().filename().string().substr(0, 3);
      if (request.prompt().find(trim(Catalog::built_in().find(id).source)) != std::string::npos) {
        return reply_with(read_file(file));
      }
    }
    return chat_error(400, "the prompt shows no known problem");
  }

  Store store() const { return Store(folder.path() / "warpmark.db", Store::Access::read_only); }
  const std::string relu = example("level1/019_good.cu");
};

TEST_F(Sweeps, AreJudgedAgainUnderAnotherProtocolWithoutTheModel) {
  const std::string identity = replace_all(relu, "scalar_t(0)", "x[i]");
  ASSERT_NE(identity, relu);
  std::atomic<int> asked = 0;
  const ChatServer server(
      [&](const ChatRequest&) { return reply_with(asked++ == 0 ? relu : identity); });
  warpmark(run_against(server.base_url(),
                       "--problems 1/19 --samples 2 --dim dim=64 --protocol kernelbench"));
  const Printed again = warpmark("run --name again --answers-from trial --device virtual");
  EXPECT_EQ(again.exit_status, 0) << again.error;
  EXPECT_THAT(again.out, HasSubstr("2 pass kernelbench, and 1 of those fail strict"));
  EXPECT_EQ(asked, 2);
  EXPECT_EQ(store().find_run("again")->spec.settings.dims.at("dim"), 64);
  EXPECT_EQ(warpmark("score --json").json()["protocol_gaps"][0]["pass_lenient_only"], 1);
  expect_usage_error("run --name x --answers-from nothing", "no run named 'nothing'");
  expect_usage_error("run --name x --answers-from trial --model dir:.", "excludes");
  expect_usage_error("run --name x --answers-from trial --problems 2", "none of those problems");
  expect_usage_error("run --name x --problems 2", "--model");
}

TEST_F(Sweeps, ScoreTheExamplesAndKeepAllThatReproducesThem) {
  const ChatServer server(reply_with_example);
  const Printed printed = warpmark(
      run_against(server.base_url(),
                  "--problems 1/1,1/19,1/23,1/40,1/47,1/94-95,2/1,2/12,2/40,3/1,3/4 --seed 9"));
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  expect_example_scores(printed.json()["runs"][0]);
  EXPECT_EQ(server.requests().size(), 12U);
  EXPECT_EQ(server.requests()[0].headers["authorization"], "Bearer " + api_key);

  const warpmark::Run run = store().find_run("trial").value();
  EXPECT_EQ(run.spec.settings.seed, 9U);
  EXPECT_EQ(run.spec.problems.at(1).source, Catalog::built_in().find("1/19").source);
  const Attempt attempt = store().attempt({run.id, "1/19"});
  EXPECT_THAT(attempt.reply->prompt, HasSubstr("torch::relu(x)"));
  EXPECT_THAT(attempt.reply->raw, HasSubstr("A draft first."));
  EXPECT_EQ(trim(*attempt.judgement->answer), trim(relu));
  EXPECT_FALSE(attempt.judgement->verdict.timing->answer_samples_us.empty());
  EXPECT_TRUE(attempt.judgement->device_info.versions.contains("nvrtc"));
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    EXPECT_EQ(read_file(file).find(api_key), std::string::npos) << file.path();
  }
}

TEST_F(Sweeps, GoOnPastEveryKindOfBadAnswer) {
  const auto changed = [&](const std::string& from, const std::string& to) {
    return reply_with(replace_all(relu, from, to));
  };
  const ChatServer server({changed("return y;", "return z;"), changed("return y;", "abort();"),
                           changed("return y;", "for (volatile int spin = 1; spin;) {}"),
                           changed("if (i < n) y[i]", "y[i + 1]"),
                           changed("return y;", "return y.t();"), chat_completion("I cannot."),
                           reply_with(relu)});
  const Printed printed = warpmark(
      run_against(server.base_url(), "--problems 1/19 --dim dim=64 --samples 7 --timeout 5"));
  EXPECT_EQ(printed.exit_status, 0) << printed.error;
  Json statuses = printed.json()["runs"][0]["statuses"];
  for (const char* status : {"compile_error", "timeout", "wrong_output", "no_answer", "correct"}) {
    EXPECT_EQ(statuses[status], 1) << status;
  }
  EXPECT_EQ(statuses["runtime_error"], 2);
}

TEST_F(Sweeps, StopWithOneLineWhenTheServerIsUnreachable) {
  const RefusingPort port;
  const Printed printed = warpmark(run_against(port.base_url(), "--problems 1/19 --samples 40"));
  EXPECT_EQ(printed.exit_status, 3);
  EXPECT_EQ(printed.json()["runs"][0]["complete"], false);
  const auto lines = split(trim(printed.error), '\n');
  EXPECT_THAT(lines, testing::Contains(HasSubstr("127.0.0.1")).Times(1));
}

TEST_F(Sweeps, RetryOnlyWhatWasNotTheModelsDoing) {
  const ChatServer server(
      {chat_completion("No code."), chat_error(400, "hiccup"), reply_with(relu)});
  const std::string command = run_against(server.base_url(), "--problems 1/19 --samples 2");
  const Printed first = warpmark(command);
  EXPECT_EQ(first.exit_status, 3);
  EXPECT_EQ(first.json()["runs"][0]["fast_p_upper"]["0"], 0.5);

  const Printed second = warpmark(command);
  EXPECT_EQ(second.exit_status, 0) << second.error;
  EXPECT_EQ(second.json()["runs"][0]["fast_p"]["0"], 0.5);
  EXPECT_EQ(server.requests().size(), 3U);

  const Printed changed = warpmark(command + " --protocol kernelbench");
  EXPECT_EQ(changed.exit_status, 2);
  EXPECT_THAT(changed.error, HasSubstr("protocol"));
  EXPECT_EQ(warpmark("score --json").json(), second.json());
}

TEST_F(Sweeps, FeedACompilerErrorAndThenAProfileBack) {
  const ChatServer server(
      {reply_with(replace_all(relu, "return y;", "return missing;")), reply_with(relu)});
  const Printed printed =
      warpmark(run_against(server.base_url(), "--problems 1/19 --turns 3 --feedback profile"));
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_EQ(printed.json()["runs"][0]["fast_p"]["0"], 1);
  EXPECT_THAT(printed.error, HasSubstr("turn 1 compile_error"));
  const auto requests = server.requests();
  ASSERT_EQ(requests.size(), 3U);
  EXPECT_THAT(requests[1].prompt(), testing::StartsWith(std::string(trim(requests[0].prompt()))));
  EXPECT_THAT(requests[1].prompt(), testing::ContainsRegex("error.*missing"));
  EXPECT_THAT(requests[2].prompt(), HasSubstr("aten::relu"));
}

TEST_F(Sweeps, AreJudgedAgainUpToWhereEachSampleStopped) {
  const ChatServer server({chat_completion("No code."), reply_with(relu)});
  warpmark(run_against(server.base_url(), "--problems 1/19 --turns 4 --stop-at-speedup 0.01"));
  const Printed again = warpmark("run --name again --answers-from trial --gpu A100 --json");
  EXPECT_EQ(again.exit_status, 0) << again.error;
  EXPECT_EQ(again.json()["runs"][0]["complete"], true);
  EXPECT_EQ(again.json()["runs"][0]["statuses"]["correct"], 1);
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST_F(Sweeps, AreGeneratedInOnePlaceAndEvaluatedInAnother) {
  {
    const ChatServer server({reply_with(relu)});
    const Printed generated =
        warpmark(run_against(server.base_url(),
                             "--problems 1/19 --samples 2 --generate-only --size small --gpu L40S "
                             "--protocol kernelbench --dim dim=64"));
    ASSERT_EQ(generated.exit_status, 0) << generated.error;
    EXPECT_EQ(generated.json()["runs"][0]["pending"], 2);
    EXPECT_THAT(server.requests().at(0).prompt(), HasSubstr("L40S"));
  }
  std::filesystem::rename(folder.path() / "warpmark.db", folder.path() / "moved.db");
  const Printed judged =
      warpmark("run --name trial --evaluate-only --db moved.db --device virtual --json");
  ASSERT_EQ(judged.exit_status, 0) << judged.error;
  const Json run = judged.json()["runs"][0];
  EXPECT_EQ(run["statuses"]["correct"], 2);
  EXPECT_EQ(run["gpu"], "L40S");
  EXPECT_EQ(run["protocol"], "kernelbench");
  EXPECT_THAT(warpmark("run --name trial --evaluate-only --db moved.db --problems 1/999").error,
              HasSubstr("judging all of the run's problems"));
  expect_usage_error("run --name trial --evaluate-only --db moved.db --precision fp16",
                     "precision");
  expect_usage_error("run --name other --evaluate-only --db moved.db", "no run named 'other'");
}

TEST_F(Sweeps, ShowTheirPromptsAndTheCostOfWhatIsMissingInADryRun) {
  const ChatServer server({chat_completion("No code.")});
  write_file(folder.path() / "prices.toml",
             "['openai-compatible:mock']\ninput = 0\noutput = 1000000\n");
  const std::string command =
      run_against(server.base_url(),
                  "--problems 1/19 --samples 2 --turns 2 --feedback none,execution "
                  "--prompt zero-shot,hardware --max-tokens 2000 --prices prices.toml ");
  const Json before = warpmark(command + "--dry-run").json();
  EXPECT_EQ(before["requests"], 12);
  EXPECT_EQ(before["estimated_cost"], (Json{12 * 1500, 12 * 2000}));
  EXPECT_TRUE(server.requests().empty());
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "warpmark.db"));

  const Printed stopped = warpmark(command + "--max-cost 36");
  EXPECT_EQ(stopped.exit_status, 3);
  EXPECT_THAT(stopped.error, HasSubstr("35 of --max-cost 36"));
  EXPECT_THAT(stopped.error, HasSubstr("a higher limit resumes"));
  EXPECT_EQ(before["prompts"][0]["text"], server.requests().at(0).prompt());
  EXPECT_EQ(warpmark(command + "--dry-run").json()["requests"], 12 - 5);

  const Printed finished = warpmark(command);
  EXPECT_EQ(finished.exit_status, 0) << finished.error;
  EXPECT_EQ(server.requests().size(), 12U);
  EXPECT_EQ(finished.json()["runs"][3]["name"], "trial/hardware/execution");
}

TEST_F(Sweeps, CountRepliesThatBreakOffTowardsTheLimitInEveryStart) {
  ChatResponse broken = chat_completion("A long reply that never arrives whole.");
  broken.breaks_off = true;
  const ChatServer server(std::vector{broken});
  write_file(folder.path() / "prices.toml",
             "['openai-compatible:mock']\ninput = 0\noutput = 1000000\n");
  const std::string command =
      run_against(server.base_url(),
                  "--problems 1/19 --samples 4 --max-tokens 10 --prices prices.toml --max-cost 35");
  for (int start = 0; start < 2; ++start) {
    const Printed stopped = warpmark(command);
    EXPECT_EQ(stopped.exit_status, 3);
    EXPECT_THAT(stopped.error, HasSubstr("replies that broke off count for"));
    // The last may go alone while any of the limit is left, as any request may.
    EXPECT_EQ(server.requests().size(), 4U);
  }
}

TEST_F(Sweeps, SayHowManyRepliesWereRefusedOrCutOffAndWhatWasDropped) {
  const ChatServer server(std::vector{chat_error(400, "temperature is not supported"),
                                      chat_completion("", "content_filter"),
                                      chat_completion("```cuda", "length")});
  warpmark(run_against(server.base_url(),
                       "--problems 1/19 --samples 3 --concurrency 1 --temperature 1"));
  EXPECT_THAT(warpmark("score trial").out,
              testing::AllOf(HasSubstr("refused, which score 0: 1."),
                             HasSubstr("cut off, which score 0: 2."),
                             HasSubstr("for the server: temperature.")));
}

TEST_F(Sweeps, SayWhenTheyMixRevisionsOfStrictAndAreRankedApart) {
  const ChatServer server(std::vector{chat_completion("No code.")});
  const std::string command = run_against(server.base_url(), "--problems 1/19 --samples 2");
  warpmark(command);
  warpmark(replace_all(command, "trial", "other"));
  EXPECT_THAT(warpmark("score trial").out, testing::Not(HasSubstr("revision")));
  open_for_writing(folder.path() / "warpmark.db", schema_migrations())
      .run("UPDATE verdicts SET strict_revision = 1 WHERE attempt_id = 1");
  EXPECT_THAT(warpmark("score trial").out, HasSubstr("of revision 1 and 4 of strict"));
  EXPECT_THAT(warpmark("compare trial other").out, HasSubstr("revision of strict 4, not 1 and 4"));
}

TEST_F(Sweeps, NeverShowAKeyThatAnOlderFileHolds) {
  const ChatServer server(std::vector{chat_completion("No code.")});
  write_file(folder.path() / ".env", "LAB_KEY=hunter2-hunter2");
  const std::string command =
      run_against(server.base_url(), R"(--problems 1/19 --extra-body '{"api_key":"${LAB_KEY}"}')");
  ASSERT_EQ(warpmark(command).exit_status, 0);
  const auto path = folder.path() / "warpmark.db";
  EXPECT_THAT(read_file(path), testing::Not(HasSubstr("hunter2")));

  open_for_writing(path, schema_migrations())
      .run("UPDATE runs SET generation = replace(generation, '${LAB_KEY}', 'hunter2')");
  ASSERT_EQ(warpmark("report --out page.html").exit_status, 0);
  EXPECT_THAT(warpmark("score trial --json").out + read_file(folder.path() / "page.html"),
              testing::AllOf(HasSubstr("[redacted]"), testing::Not(HasSubstr("hunter2"))));
  EXPECT_EQ(warpmark(command).exit_status, 0);
}

TEST_F(Sweeps, StartedTwiceAtOnceBuyEachReplyOnce) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  const ChatServer server([&](const ChatRequest&) {
    released.wait_for(std::chrono::seconds(120));
    return chat_completion("No code.");
  });
  const std::string command = run_against(server.base_url(), "--problems 1/19 --samples 3");
  const auto first = start(command);
  const auto second = start(command);
  const auto log = [&] { return errors(); };
  run_until(*second, [&] { return log().find("another process") != std::string::npos; }, log);
  release.set_value();
  EXPECT_TRUE(first->wait(Deadline::never())->succeeded());
  EXPECT_TRUE(second->wait(Deadline::never())->succeeded());
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST_F(Sweeps, NeverBuyAReplyAgainAfterBeingKilled) {
  const ChatServer server(
      {reply_with(replace_all(relu, "return y;", "for (volatile int spin = 1; spin;) {}"))});
  const std::string command = run_against(server.base_url(), "--problems 1/19 --timeout 3");
  {
    const auto killed_at_scope_end = start(command);
    const auto has_stored_a_reply = [&] {
      return !server.requests().empty() && store().attempt({store().runs().at(0).id, "1/19"}).reply;
    };
    run_until(*killed_at_scope_end, has_stored_a_reply, [&] { return errors(); });
  }
  EXPECT_EQ(warpmark(command).json()["runs"][0]["statuses"]["timeout"], 1);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(Sweeps, EndASampleAtARefusalSayWhyAndLeaveNoLockBehind) {
  const ChatServer server(
      std::vector{ChatResponse{.status = 400, .body = R"({"error":{"code":"bio_policy"}})"}});
  const Printed printed = warpmark(run_against(server.base_url(), "--problems 1/19 --turns 3"));
  EXPECT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_THAT(printed.error, HasSubstr("was refused by its provider"));
  EXPECT_EQ(server.requests().size(), 1U);
  EXPECT_THAT(warpmark("show trial 1/19").out,
              testing::AllOf(HasSubstr("== turn 1:"), HasSubstr("(bio_policy)")));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "warpmark.db-lock"));
}

TEST_F(Sweeps, RefuseATemplateThatIsTooDeep) {
  const auto refused = [&](const std::string& text, const std::string& limit) {
    write_file(folder.path() / "deep.md", "{{ task }}" + text);
    expect_usage_error("problems show 1/19 --prompt deep.md", limit);
  };
  refused("{{ " + std::string(50000, '(') + "1" + std::string(50000, ')') + " }}", "at most 500");
  std::string branches;
  for (int i = 0; i < 50000; ++i) branches += "{% if true %}";
  refused(branches, "at most 1000 statements");
  std::string dotted = "a";
  for (int i = 0; i < 50000; ++i) dotted += ".a";
  refused("{% set " + dotted + " = 1 %}{{ a }}", "at most 500");
  refused("{% set r = range(100000) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
          "at most 1000000 steps");
  refused("{{ range(2000000000) }}", "at most 100000 numbers");
}

}  // namespace
}  // namespace warpmark
