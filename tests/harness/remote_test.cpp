#include <atomic>
#include <thread>

#include "core/settings/device_info.h"
#include "core/support/text.h"
#include "core/verdict/verdict.h"
#include "tests/harness/command_line.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string token = "remote-token-0123456789";
const std::string answers = shared_path("examples/answers");

class Remote : public CommandLine {
 protected:
  void write(const std::string& name, const std::string& text) {
    write_file(folder.path() / name, text);
  }
};

// With a real `warpmark serve`.
class RemoteServe : public Remote {
 protected:
  void SetUp() override {
    write(".env", "WARPMARK_TOKEN=" + token);
    server.emplace(
        Process::Options{.arguments = {helper_program("../bin/warpmark"), "serve", "--port", "0",
                                       "--device", "virtual", "--protocol", "kernelbench"},
                         .environment = test_environment({"WARPMARK_TOKEN=" + token}),
                         .output = server_output.descriptor()});
    constexpr std::string_view greeting = "Listening on ";
    const auto log = [&] { return server_output.head(4096); };
    run_until(
        *server, [&] { return log().find('\n', log().find(greeting)) != std::string::npos; }, log);
    const std::string said = log();
    url = first_line(std::string_view(said).substr(said.find(greeting) + greeting.size()));
  }

  void expect_as_local(const std::string& arguments, int exit_status) {
    const Printed here = warpmark(arguments + " --device virtual");
    const Printed there = warpmark(arguments + " --remote " + url);
    EXPECT_EQ(here.exit_status, exit_status) << here.error;
    EXPECT_EQ(there.exit_status, exit_status) << there.error;
    EXPECT_EQ(there.out, here.out) << arguments;
    EXPECT_EQ(there.error, here.error) << arguments;
  }

  OutputCapture server_output;
  std::optional<Process> server;
  std::string url;
};

TEST_F(RemoteServe, EvalPrintsWhatItPrintsHere) {
  write("relu.cu", example("level1/019_good.cu"));
  write("broken.cu", "torch::Tensor forward(torch::Tensor x) { return y; }");
  write("huge.cu", "//" + std::string(9 << 20, 'x'));
  write("words.md", "I cannot.");
  expect_as_local("eval 1/19 relu.cu --seed 18446744073709551615 --json --profile", 0);
  expect_as_local("eval 1/19 broken.cu --seed 1", 1);
  expect_as_local("eval 1/19 huge.cu --seed 1", 1);
  expect_as_local("eval 1/19 words.md --seed 1 --json", 1);
  expect_as_local("eval 1/19 relu.cu --dim nonsense=1", 2);
}

TEST_F(RemoteServe, AProblemOfOnesOwnIsSent) {
  write("mine.cpp", read_file(shared_path("prompts/examples/scaled_sigmoid.cpp")));
  write("mine.cu", read_file(shared_path("prompts/examples/scaled_sigmoid.cu")));
  expect_as_local("eval mine.cpp mine.cu --seed 1", 0);
}

TEST_F(RemoteServe, ARunGetsTheScoresOfALocalOneAndStoresNoToken) {
  const std::string run =
      "run --name r --seed 7 --json --problems 1/19,1/23,1/94,1/95 --model dir:" + answers;
  write("sweep.toml", "remote = '" + url + "'");
  const Printed here = warpmark(run + " --db here.db --device virtual");
  const Printed there = warpmark(run + " --db there.db sweep.toml");
  ASSERT_EQ(there.exit_status, 0) << there.error;
  EXPECT_GT(there.json()["runs"][0]["statuses"]["correct"], 0);
  EXPECT_EQ(there.json(), here.json());
  EXPECT_THAT(read_file(folder.path() / "there.db") + there.error, Not(HasSubstr(token)));
  // So the prompts are the same too.
  EXPECT_EQ(warpmark(run + " --dry-run sweep.toml").out,
            warpmark(run + " --dry-run --device virtual").out);
}

TEST_F(RemoteServe, WhatTheServerCannotDoIsBadUsage) {
  write("relu.cu", example("level1/019_good.cu"));
  const std::string eval = "eval 1/19 relu.cu --remote " + url;
  expect_usage_error(eval + " --device cuda:0", "a virtual H100, which is not --device cuda:0");
  expect_usage_error(eval + " --gpu A100", "which is not the virtual A100");
  expect_usage_error(eval + " --timeout 100000", "lower --timeout");
  expect_usage_error(eval + " --save-failure saved", "--save-failure");
  expect_usage_error(eval + "/elsewhere", "is not a `warpmark serve`");
  expect_usage_error(
      "run --slurm --name r --problems 1/19 --model dir:" + answers + " --remote " + url,
      "--remote excludes --slurm");
  write(".env", "WARPMARK_TOKEN=another");
  expect_usage_error(eval, "refuses the token in WARPMARK_TOKEN");
  write(".env", "");
  expect_usage_error(eval, "needs a token");
}

// With a made-up server, which claims a card, and calls every answer wrong while it is well.
class RemoteFailing : public Remote {
 protected:
  enum class Ailment { none, away, other_gpu, bad_request };

  static DeviceInfo card(const std::string& name, const std::string& gpu) {
    return {name, load_gpu_spec(gpu)};
  }

  ChatResponse respond(const ChatRequest& request) const {
    if (request.path == "/v1/device") {
      return {200, dump_json({{"device", card("cuda:0", "H100")},
                              {"capacity", 1},
                              {"limits", {{"queue", 8}, {"timeout_s", 60}}}})};
    }
    if (request.path == "/v1/describe") return {200, "{}"};
    if (ailment == Ailment::away) return {503, R"({"error": "draining"})"};
    if (ailment == Ailment::bad_request) return {400, R"({"error": "unknown field"})"};
    Json verdict = Verdict{Status::wrong_output, "no"};
    verdict["device"] = card("cuda:5", ailment == Ailment::other_gpu ? "A100" : "H100");
    return {200, dump_json(verdict)};
  }

  Printed run(const std::string& more = "--name r --problems 1/19,1/23 --model dir:" + answers) {
    return warpmark("run --json " + more + remote);
  }

  void expect_resumable(Ailment passing, const std::string& complaint) {
    ailment = passing;
    const Printed stopped = run();
    EXPECT_EQ(stopped.exit_status, 3);
    EXPECT_THAT(stopped.error, HasSubstr(complaint));
    EXPECT_EQ(stopped.json()["runs"][0]["complete"], false);
    EXPECT_EQ(stopped.json()["runs"][0]["statuses"]["wrong_output"], 0);
    ailment = Ailment::none;
    const Printed resumed = run();
    EXPECT_EQ(resumed.exit_status, 0) << resumed.error;
    EXPECT_EQ(resumed.json()["runs"][0]["statuses"]["wrong_output"], 2);
  }

  std::atomic<Ailment> ailment = Ailment::none;
  const ChatServer server{[this](const ChatRequest& request) { return respond(request); }};
  const std::string remote = " --remote-patience 0 --remote " + server.base_url();
};

TEST_F(RemoteFailing, AServerThatStaysAwayLeavesARunToResume) {
  expect_resumable(Ailment::away, "is unavailable: draining");
}

TEST_F(RemoteFailing, AnotherGpuLeavesARunToResume) {
  expect_resumable(Ailment::other_gpu, "a real H100, and now on a real A100");
}

TEST_F(RemoteFailing, ARefusedRequestIsNotTakenForAFaultyProblem) {
  ASSERT_EQ(run().exit_status, 0);
  ailment = Ailment::bad_request;
  const Printed again = run("--name again --answers-from r");
  EXPECT_EQ(again.exit_status, 3);
  EXPECT_EQ(again.json()["runs"][0]["statuses"]["harness_error"], 2);
}

TEST_F(RemoteFailing, EvalNamesTheCardThatJudgedAndBlamesNoAnswerForAnOutage) {
  write("a.cu", "code");
  const Json verdict = warpmark("eval 1/19 a.cu --json" + remote).json();
  EXPECT_EQ(verdict["device"]["device"], "cuda:5");
  EXPECT_EQ(verdict["settings"]["size"], "full");
  ailment = Ailment::away;
  const Printed away = warpmark("eval 1/19 a.cu --json" + remote);
  EXPECT_EQ(away.exit_status, 3);
  EXPECT_EQ(away.json()["status"], "harness_error");
}

TEST_F(RemoteFailing, RepliesGeneratedForACardAreEvaluatedOnIt) {
  const Printed generated =
      run("--name r --generate-only --size full --gpu H100 --problems 1/19 --model dir:" + answers);
  ASSERT_EQ(generated.exit_status, 0) << generated.error;
  const Printed judged = run("--name r --evaluate-only --gpu H100");
  EXPECT_EQ(judged.exit_status, 0) << judged.error;
  EXPECT_EQ(judged.json()["runs"][0]["statuses"]["wrong_output"], 1);
}

}  // namespace
}  // namespace warpmark
