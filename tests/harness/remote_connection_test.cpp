#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "core/support/files.h"
#include "core/support/json.h"
#include "harness/remote/connection.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const ChatResponse fine{200, R"({"fine": true})"};
const ChatResponse draining{503, R"({"error": "draining"})"};
const std::string token = "token-0123456789";

class RemoteConnectionTest : public testing::Test {
 protected:
  void connect(const std::string& url, double patience_s = 60) {
    unsetenv("WARPMARK_TOKEN");
    const auto env_file = folder.path() / "keys";
    write_file(env_file, "WARPMARK_TOKEN=" + token + "\n");
    connection.emplace(RemoteOptions{url, patience_s, env_file},
                       [this](const std::string& warning) { warnings.push_back(warning); });
  }

  Json call() { return connection.value().call("/v1/evaluate", {{"answer", "code"}}, 60); }

  template <class Error, class Matcher>
  void expect_call_throws(const Matcher& message) {
    try {
      call();
      ADD_FAILURE() << "it did not throw";
    } catch (const Error& error) {
      EXPECT_EQ(typeid(error), typeid(Error));
      EXPECT_THAT(error.what(), message);
    }
  }

  TemporaryFolder folder;
  std::vector<std::string> warnings;
  std::optional<RemoteConnection> connection;
};

TEST_F(RemoteConnectionTest, SendsTheTokenAndTakesAUrlThatEndsInV1) {
  const ChatServer server({fine});
  connect(server.base_url() + "/");
  EXPECT_EQ(call()["fine"], true);
  EXPECT_EQ(server.requests().at(0).path, "/v1/evaluate");
  EXPECT_EQ(server.requests().at(0).headers.at("authorization"), "Bearer " + token);
}

TEST_F(RemoteConnectionTest, AFullQueueIsWaitedForWhateverThePatience) {
  const ChatResponse full{429, R"({"error": "full"})", {{"Retry-After", "0"}}};
  const ChatServer server({full, full, fine});
  connect(server.base_url(), 0);
  EXPECT_EQ(call()["fine"], true);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("is busy")));
}

TEST_F(RemoteConnectionTest, OutlastsADrainAndABrokenConnection) {
  const ChatServer server({draining, {.body = fine.body, .breaks_off = true}, fine});
  connect(server.base_url());
  EXPECT_EQ(call()["fine"], true);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("draining; trying again"), HasSubstr("is back")));
}

TEST_F(RemoteConnectionTest, AServerThatStaysAwayIsAskedNoMore) {
  const ChatServer server({fine, draining});
  connect(server.base_url(), 0.1);
  call();
  expect_call_throws<std::runtime_error>(HasSubstr("draining"));
  const std::size_t sent = server.requests().size();
  expect_call_throws<std::runtime_error>(HasSubstr("draining"));
  EXPECT_EQ(server.requests().size(), sent);
}

TEST_F(RemoteConnectionTest, ARefusalOrAFailureConcernsOneRequest) {
  const ChatServer server({{422, R"({"error": "no forward"})"}, {500, "oops"}, fine});
  connect(server.base_url());
  expect_call_throws<RemoteRefusal>(testing::StrEq("no forward"));
  expect_call_throws<std::runtime_error>(HasSubstr("failed: HTTP 500"));
  EXPECT_EQ(call()["fine"], true);
}

TEST_F(RemoteConnectionTest, AWrongTokenIsBadUsageOnlyAtFirstAndIsNeverQuoted) {
  const ChatResponse refusal{401, dump_json({{"error", "who is " + token}})};
  const ChatServer server({refusal, fine, refusal});
  connect(server.base_url());
  const auto message = AllOf(HasSubstr("refuses the token"), Not(HasSubstr(token)));
  expect_call_throws<UsageError>(message);
  call();
  expect_call_throws<std::runtime_error>(message);
}

TEST_F(RemoteConnectionTest, TheTokenFollowsNoRedirect) {
  const ChatServer elsewhere({fine});
  const ChatServer server({{307, "", {{"Location", elsewhere.base_url() + "/evaluate"}}}});
  connect(server.base_url());
  expect_call_throws<UsageError>(HasSubstr("redirects"));
  EXPECT_TRUE(elsewhere.requests().empty());
}

TEST_F(RemoteConnectionTest, AnotherKindOfServerIsBadUsage) {
  const ChatServer server(
      {{200, "<html>"}, chat_error(404, "no"), {200, std::string(1 << 18, '[')}});
  connect(server.base_url());
  for (int i = 0; i < 3; ++i) expect_call_throws<UsageError>(HasSubstr("not a `warpmark serve`"));
}

TEST_F(RemoteConnectionTest, AServerThatWasNeverThereIsNotWaitedFor) {
  const RefusingPort port;
  connect(port.base_url(), 1e6);
  expect_call_throws<std::runtime_error>(HasSubstr("check --remote"));
}

TEST_F(RemoteConnectionTest, RefusesAUrlThatCouldHoldASecret) {
  EXPECT_THAT(
      [&] { connect("http://me:secret@localhost"); },
      ThrowsMessage<UsageError>(AllOf(HasSubstr("WARPMARK_TOKEN"), Not(HasSubstr("secret")))));
  EXPECT_THAT([&] { connect("localhost:8000"); },
              ThrowsMessage<UsageError>(HasSubstr("--remote must be an http")));
}

TEST_F(RemoteConnectionTest, ClosingEndsACallThatWaits) {
  for (const ChatResponse& response :
       {ChatResponse{429, "", {{"Retry-After", "3600"}}},
        ChatResponse{.body = "{", .chunk_bytes = 1, .stalls = true}}) {
    std::promise<void> arrival;
    const ChatServer server([&](const ChatRequest&) {
      arrival.set_value();
      return response;
    });
    connect(server.base_url());
    const std::jthread closer([&] {
      arrival.get_future().wait();
      connection.value().close("stopped");
    });
    expect_call_throws<std::runtime_error>(testing::StrEq("stopped"));
  }
}

}  // namespace
}  // namespace warpmark
