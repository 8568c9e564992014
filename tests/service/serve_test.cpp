// The real executable, with real judges.

#include <fmt/format.h>

#include <csignal>

#include "sandbox/confinement/confinement.h"
#include "tests/harness/command_line.h"
#include "tests/service/connection.h"
#include "tests/support/processes.h"

namespace warpmark::service {
namespace {

using testing::HasSubstr;

class Serve : public CommandLine {
 protected:
  void start_server(const std::string& flags) {
    server = start("serve --port 0 --device virtual " + flags);
    ASSERT_TRUE(soon([&] { return output.head(100).ends_with('\n'); }))
        << read_file(folder.path() / "errors.txt");
    ASSERT_THAT(output.head(100), testing::StartsWith("Listening on http://127.0.0.1:"));
    port = port_of(output.head(100));
  }

  Connection send(const std::string& method, const std::string& path, const Json& body = {}) const {
    return {port, http_request(method, path, body.is_null() ? "" : body.dump(), headers)};
  }

  std::unique_ptr<Process> server;
  int port = 0;
  std::string headers;
  const std::string good = example("level1/019_good.cu");
};

TEST_F(Serve, SaysWhatTheCommandsSay) {
  write_file(folder.path() / "answer.cu", good);
  write_file(folder.path() / "token", "0123456789abcdef\n");
  Json local = warpmark("eval 1/19 answer.cu --device virtual --seed 5 --json").json();
  const std::string prompt = warpmark("problems show 1/19 --device virtual --prompt").out;
  output = OutputCapture();
  ASSERT_NO_FATAL_FAILURE(start_server("--token-file token --reward correctness_only=true"));
  EXPECT_EQ(send("GET", "/v1/problems").reply().status, 401);
  headers = "Authorization: Bearer 0123456789abcdef\r\n";

  EXPECT_EQ(send("GET", "/v1/problems/1/19/prompt").reply().json().at("prompt"), prompt);
  Json body = {{"problem", "1/19"}, {"answer", "Here:\n```cuda\n" + good + "```\n"}, {"seed", 5}};
  Json served = send("POST", "/v1/evaluate", body).reply().json();
  EXPECT_EQ(served.at("reward"), 1);
  // The server has an option of its own for it.
  served.erase("reward");
  local.erase("reward");
  EXPECT_EQ(served, local);

  body["dims"] = {{"batch_size", 3}};
  EXPECT_EQ(send("POST", "/v1/evaluate", body).reply().json().at("status"), "correct");
  body["dims"] = {{"batch_size", 1'000'000'000}};
  EXPECT_THAT(send("POST", "/v1/evaluate", body).reply().body, HasSubstr("--max-tensor-mib"));
  expect_usage_error("serve --port " + std::to_string(port), "Address already in use");
}

TEST_F(Serve, ConfinesAProblemThatIsSent) {
  if (available_layers().landlock_abi == 0) GTEST_SKIP() << "this kernel has no Landlock";
  write_file(folder.path() / "token", "0123456789abcdef\n");
  ASSERT_NO_FATAL_FAILURE(start_server("--token-file token"));
  headers = "Authorization: Bearer 0123456789abcdef\r\n";
  const auto evaluate = [&](const std::string& check) {
    const std::string source =
        "#include <warpmark/problem.h>\n#include <cstdio>\n"
        "const bool has_token = fopen(\"" +
        (folder.path() / "token").string() +
        "\", \"r\");\n"
        "void declare(warpmark::Problem& problem) { problem.input(\"x\", {8, 32}); }\n"
        "torch::Tensor forward(torch::Tensor x) { TORCH_CHECK(" +
        check + "); return x.relu(); }";
    const Json body = {{"problem", {{"id", "own"}, {"source", source}}}, {"answer", good}};
    return send("POST", "/v1/evaluate", body).reply();
  };
  EXPECT_EQ(evaluate("!has_token").json().at("status"), "correct");
  const Reply refused = evaluate("has_token");
  EXPECT_EQ(refused.status, 422);
  EXPECT_THAT(refused.body, HasSubstr("problem own fails"));
}

TEST_F(Serve, ItsWorkerOutlastsSigtermAndIsReplacedIfKilled) {
  ASSERT_NO_FATAL_FAILURE(start_server(""));
  std::string children;
  for (const auto& thread :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", server->id()))) {
    std::getline(std::ifstream(thread.path() / "children"), children);
    if (!children.empty()) break;
  }
  if (children.empty()) GTEST_SKIP() << "this kernel does not list a process's children";
  const pid_t worker = std::stoi(children);
  // As when every process of a job is told to end.
  kill(worker, SIGTERM);
  EXPECT_EQ(send("POST", "/v1/describe", {{"problem", "1/19"}}).reply().status, 200);
  EXPECT_EQ(kill(worker, SIGKILL), 0);
  ASSERT_TRUE(ends_soon(worker));
  EXPECT_EQ(send("POST", "/v1/describe", {{"problem", "1/19"}}).reply().status, 200);
}

TEST_F(Serve, SigtermLetsAcceptedWorkFinish) {
  ASSERT_NO_FATAL_FAILURE(start_server("--jobs 1"));
  const Json body = {{"problem", "1/19"}, {"answer", good}};
  // This waits for as long as an empty cache takes, and soon() does not.
  ASSERT_EQ(send("POST", "/v1/evaluate", body).reply().status, 200);
  const Json batch = send("POST", "/v1/batches", {{"requests", {body, body}}}).reply().json();
  kill(server->id(), SIGTERM);
  ASSERT_TRUE(soon([&] { return send("GET", "/healthz").reply().status == 503; }));
  EXPECT_EQ(send("POST", "/v1/evaluate", body).reply().status, 503);

  const std::string path = "/v1/batches/" + batch.at("id").get<std::string>();
  Json polled;
  ASSERT_TRUE(soon([&] { return (polled = send("GET", path).reply().json())["pending"] == 0; }));
  EXPECT_EQ(polled["items"][1]["result"]["status"], "correct");
  EXPECT_EQ(server->wait(Deadline::never()).value().code(), 0);
}

TEST_F(Serve, RefusesBadFlagsBeforeItListens) {
  // The port is bad too, so that a broken guard would fail the test and still bind nothing.
  expect_usage_error("serve --host 0.0.0.0 --port 65536", "put a token in WARPMARK_TOKEN");
  expect_usage_error("serve --port 65536", "--port");
  expect_usage_error("serve --port 0 --token secret", "the nearest flag");
  expect_usage_error("serve --port 0 --token-file missing", "missing");
  expect_usage_error("serve --port 0 --queue 0", "--queue");
  expect_usage_error("serve --port 0 --reward cap", "KEY=VALUE");
  expect_usage_error("serve --port 0 --reward cap=2", "--reward");
  expect_usage_error("serve --port 0 --timeout 30 --max-timeout 10", "--max-timeout");
}

}  // namespace
}  // namespace warpmark::service
