#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <set>

#include "core/support/errors.h"
#include "core/support/stopwatch.h"
#include "providers/formats/response_reader.h"
#include "tests/providers/provider_fixture.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* secret = "sk-test/0123456789";

using OpenAiCompatible = ProviderFixture;

TEST_F(OpenAiCompatible, PostsThePromptAndReadsTheReply) {
  const ChatServer server(Script{chat_completion("hi")});
  options.generation.temperature = 0.5;
  options.generation.max_tokens = 64;
  const auto got = reply(server);
  EXPECT_EQ(got.text, "hi");
  EXPECT_EQ(got.finish_reason, "stop");
  EXPECT_EQ(got.prompt_tokens, 11);
  EXPECT_EQ(got.completion_tokens, 7);
  EXPECT_EQ(got.reasoning_tokens, std::nullopt);
  EXPECT_EQ(got.raw, chat_completion("hi").body);
  const ChatRequest sent = server.requests().at(0);
  EXPECT_EQ(sent.path, "/v1/chat/completions");
  EXPECT_FALSE(sent.headers.contains("authorization"));
  EXPECT_EQ(sent.body, R"({"max_tokens":64,"messages":[{"content":"hello","role":"user"}],)"
                       R"("model":"qwen3:8b","stream":true,)"
                       R"("stream_options":{"include_usage":true},"temperature":0.5})");
}

TEST_F(OpenAiCompatible, ReadsBothReasoningSpellingsAndNullContent) {
  for (const std::string name : {"reasoning", "reasoning_content"}) {
    const ModelReply got = reply_to(
        {.body = R"({"usage":{"completion_tokens_details":{"reasoning_tokens":5}},"error":null,)"
                 R"("choices":[{"finish_reason":"length","message":{"content":null,")" +
                 name + R"(":"hmm"}}]})"});
    EXPECT_EQ(got.text, "");
    EXPECT_EQ(got.reasoning, "hmm");
    EXPECT_EQ(got.reasoning_tokens, 5);
    EXPECT_EQ(got.finish_reason, "length");
  }
}

TEST_F(OpenAiCompatible, ReadsContentInPartsAndWithInvalidUtf8) {
  const std::string body = R"({"choices":[{"message":{"content":[{"type":"thinking","text":"no"},)"
                           "{\"type\":\"text\",\"text\":\"a\xFFz\"}]}}]}";
  const ModelReply got = reply_to({.body = body});
  EXPECT_EQ(got.text, "a\xEF\xBF\xBDz");
  EXPECT_EQ(got.raw, body);
}

TEST_F(OpenAiCompatible, RedactsAnEchoedKey) {
  setenv("WARPMARK_API_KEY", secret, 1);
  EXPECT_THAT(failure_of(chat_error(401, std::string("bad ") + secret)).message,
              HasSubstr("bad [redacted]"));
  EXPECT_THAT(failure_of(chat_error(400, std::string(293, '.') + secret)).message,
              Not(HasSubstr("sk-")));
  const ModelReply got = reply_to({.body = R"({"choices":[{"message":{)"
                                           R"("content":"sk-test/0123456789",)"
                                           R"("reasoning":"sk\u002Dtest\/0123456789"}}]})"});
  EXPECT_EQ(got.text, "[redacted]");
  EXPECT_EQ(got.reasoning, "[redacted]");
  EXPECT_THAT(got.raw, Not(HasSubstr("0123456789")));
}

TEST_F(OpenAiCompatible, APlaceholderKeyDoesNotAlterCode) {
  setenv("WARPMARK_API_KEY", "EMPTY", 1);
  EXPECT_EQ(reply_to(chat_completion("#define EMPTY 0")).text, "#define EMPTY 0");
}

TEST_F(OpenAiCompatible, RetriesTransientFailures) {
  for (const ChatResponse& first : Script{
           {429, "slow down", {{"Retry-After", "0.001"}}},
           {503, "<html>\n</html>"},
           {400, "", {{"x-should-retry", "true"}}},
           {200, R"({"error":{"code":502,"message":"upstream"}})"},
           {200, R"({"choices":[{"error":{"code":429}}]})"},
           {200, R"({"error":"words"})"},
           {402, R"({"error":{"code":402,"metadata":{"reason":"in_flight_budget_exhausted"}}})"},
           stream_of("error: {\"code\":500,\"message\":\"slot\"}\n\n"),
           stream_of(": PROCESSING\n\n"),
           chat_completion("half", "insufficient_system_resource"),
           {.body = chat_completion("lost").body, .breaks_off = true},
       }) {
    EXPECT_EQ(reply(ChatServer(Script{first, chat_completion("hi")})).text, "hi") << first.body;
  }
}

TEST_F(OpenAiCompatible, GivesUpAfterTheLastTry) {
  const ProviderFailure got = failure_of(chat_error(500, "out of\nmemory\x1B[2J"), 3);
  EXPECT_THAT(got.message, HasSubstr("(HTTP 500): out of memory?[2J (tried 3 times)"));
  EXPECT_FALSE(got.stops_run);
}

TEST_F(OpenAiCompatible, StopsTheRunWhenNoRequestCanSucceed) {
  for (const ChatResponse& response : Script{
           chat_error(401, "key"),
           chat_error(402, "credit"),
           chat_error(404, "model"),
           chat_error(400, "gpt-9 is not a valid model ID"),
           chat_error(429, "quota", "insufficient_quota"),
           chat_error(429, "quota", "project_spend_limit_exceeded"),
           chat_error(400, "seed", "unsupported_value"),
           {200, R"({"error":{"code":401}})"},
           {429, "tomorrow", {{"Retry-After", "86400"}}},
           {307, "moved", {{"Location", "/v2/chat/completions"}}},
       }) {
    EXPECT_TRUE(failure_of(response).stops_run) << response.body;
  }
}

TEST_F(OpenAiCompatible, FailsOneRequestOnABadResponse) {
  for (const ChatResponse& response : Script{
           chat_error(400, "bad"),
           {500, "", {{"x-should-retry", "false"}}},
           {200, ""},
           {200, R"({"choices":[{"mess)"},
           {200, R"({"choices":[]})"},
           {200, R"({"choices":[7]})"},
           {200, "<html>\n</html>"},
           {200, std::string(200'000, '[') + std::string(200'000, ']')},
           {400, R"({"error":)" + std::string(200'000, '[') + std::string(200'000, ']') + "}"},
           chat_error(429, "Request too large for gpt: Limit 30000, Requested 40000"),
       }) {
    const ProviderFailure got = failure_of(response);
    EXPECT_FALSE(got.stops_run) << got.message;
    EXPECT_LT(got.message.size(), 400U);
  }
}

TEST_F(OpenAiCompatible, RefusesAHugeReplyWithoutWaitingForItsEnd) {
  const std::string filler(max_reply_bytes + 1, 'x');
  const std::string delta =
      R"(data: {"choices":[{"delta":{"content":")" + filler.substr(0, 1 << 20) + "\"}}]}\n\n";
  std::string deltas;
  while (deltas.size() < max_reply_bytes + delta.size()) deltas += delta;
  for (const std::string& body : {"{" + filler, "data: " + filler, deltas}) {
    EXPECT_THAT(failure_of({.body = body, .chunk_bytes = 1 << 20, .stalls = true}).message,
                HasSubstr("over 16 MiB"));
  }
}

TEST_F(OpenAiCompatible, ContextOverflowIsAReply) {
  for (const ChatResponse& response : Script{
           chat_error(400, "too long", "context_length_exceeded"),
           {400, R"({"error":{"code":400,"type":"exceed_context_size_error"}})"},
           {400, R"({"object":"error","message":"The maximum context length is 8 tokens"})"},
       }) {
    const ModelReply got = reply_to(response);
    EXPECT_EQ(got.finish_reason, finish_reasons::context_overflow);
    EXPECT_EQ(got.raw, response.body);
  }
}

TEST_F(OpenAiCompatible, GivesUpOnAStalledServer) {
  std::latch client_gone(1);
  const ChatServer server([&](const ChatRequest&) {
    client_gone.wait();
    return chat_completion("late");
  });
  options.request_timeout_s = 0.5;
  const ProviderFailure got = failure(server);
  client_gone.count_down();
  EXPECT_THAT(got.message, testing::EndsWith("within 0.5 s"));
  EXPECT_FALSE(got.stops_run);
}

TEST_F(OpenAiCompatible, AnUnreachableServerStopsTheRun) {
  const RefusingPort port;
  const auto got = std::get<ProviderFailure>(submit_to(*provider(port.base_url())).get());
  EXPECT_THAT(got.message, HasSubstr("cannot reach " + port.base_url()));
  EXPECT_TRUE(got.stops_run);
}

TEST_F(OpenAiCompatible, HasHundredsOfRequestsInFlightAndReusesTheirConnections) {
  constexpr int in_flight = 200;
  std::latch all_arrived(in_flight);
  std::atomic<int> arrivals = 0;
  const ChatServer server([&](const ChatRequest& got) {
    if (++arrivals <= in_flight) all_arrived.arrive_and_wait();
    return chat_completion(got.prompt());
  });
  const auto shared = provider(server.base_url());
  for (int round = 0; round < 2; ++round) {
    auto results = submit_many(*shared, in_flight);
    for (int i = 0; i < in_flight; ++i) {
      EXPECT_EQ(std::get<ModelReply>(results[i].get()).text, std::to_string(i));
    }
  }
  std::set<int> connections;
  for (const ChatRequest& request : server.requests()) connections.insert(request.client_port);
  EXPECT_LT(connections.size(), in_flight * 3 / 2);
}

TEST_F(OpenAiCompatible, RidesOutAnOutageOnceTheServerHasAnswered) {
  Script script(10, chat_error(503, "restarting"));
  script.front() = script.back() = chat_completion("hi");
  const ChatServer server(script);
  const auto shared = provider(server.base_url());
  for (int i = 0; i < 2; ++i) EXPECT_EQ(std::get<ModelReply>(submit_to(*shared).get()).text, "hi");
  EXPECT_EQ(server.requests().size(), 10U);
}

TEST_F(OpenAiCompatible, SendsNothingAfterAFailureThatStopsTheRun) {
  const ChatServer server(Script{chat_error(401, "key")});
  options.requests_per_minute = 0.01;
  const auto shared = provider(server.base_url());
  auto results = submit_many(*shared, 3);
  const auto first = std::get<ProviderFailure>(results[0].get());
  EXPECT_TRUE(first.stops_run && !first.was_withdrawn);
  results[0] = submit_to(*shared);
  for (auto& result : results) {
    const auto later = std::get<ProviderFailure>(result.get());
    EXPECT_TRUE(later.stops_run && later.was_withdrawn);
    EXPECT_EQ(later.message, first.message);
  }
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(OpenAiCompatible, WithdrawingLetsWhatIsOnTheWireFinishOnce) {
  for (const bool succeeds : {true, false}) {
    // A new pool, since the second server may get the port, and so the rate limit, of the first.
    use_env_file("");
    std::latch withdrawn(1);
    const ChatServer server([&](const ChatRequest&) {
      withdrawn.wait();
      return succeeds ? chat_completion("paid for") : chat_error(500, "again");
    });
    options.requests_per_minute = 0.01;
    const auto shared = provider(server.base_url());
    auto results = submit_many(*shared, 2);
    shared->withdraw();
    EXPECT_TRUE(std::get<ProviderFailure>(results[1].get()).was_withdrawn);
    withdrawn.count_down();
    const ProviderResult first = results[0].get();
    EXPECT_TRUE(succeeds ? std::get<ModelReply>(first).text == "paid for"
                         : std::get<ProviderFailure>(first).was_withdrawn);
    EXPECT_EQ(server.requests().size(), 1U);
  }
}

TEST_F(OpenAiCompatible, ADestroyedProviderCompletesNothingAndLeavesTheOthersAlone) {
  std::latch destroyed(1);
  const ChatServer server([&](const ChatRequest&) {
    destroyed.wait();
    return chat_completion("hi");
  });
  auto doomed = provider(server.base_url());
  const auto survivor = provider(server.base_url());
  auto lost = submit_to(*doomed);
  auto kept = submit_to(*survivor);
  doomed.reset();
  destroyed.count_down();
  EXPECT_EQ(std::get<ModelReply>(kept.get()).text, "hi");
  EXPECT_THROW(lost.get(), std::future_error);
}

TEST_F(OpenAiCompatible, TheModelsOfOneServerShareItsRateLimit) {
  const ChatServer server(Script{chat_completion("hi")});
  const auto unlimited = provider(server.base_url());
  model = "openai-compatible:other";
  options.requests_per_minute = 600;
  const auto limited = provider(server.base_url() + "/");
  const Stopwatch stopwatch;
  for (auto& result : submit_many(*unlimited, 4)) result.get();
  EXPECT_GE(stopwatch.elapsed_us(), 300'000);
}

TEST_F(OpenAiCompatible, RepliesCountsReplaceTheEstimateOfTokens) {
  const ChatServer server(Script{chat_completion("hi")});
  // The estimate alone would hold the second request back for hours. A reply has 18 tokens.
  options.generation.max_tokens = 10'000'000;
  options.tokens_per_minute = 18 * 600;
  const auto shared = provider(server.base_url());
  const Stopwatch stopwatch;
  for (auto& result : submit_many(*shared, 2)) result.get();
  EXPECT_GE(stopwatch.elapsed_us(), 100'000);
}

TEST_F(OpenAiCompatible, RetryAfterPausesEveryModelOfTheServer) {
  const ChatServer server(Script{{429, "", {{"Retry-After", "100"}}}, chat_completion("hi")});
  const auto other = provider(server.base_url());
  const auto limited = provider(server.base_url());
  auto first = submit_to(*limited);
  // It completes only once the 429 has been read.
  limited->withdraw();
  first.get();
  auto second = submit_to(*other);
  other->withdraw();
  EXPECT_TRUE(std::get<ProviderFailure>(second.get()).was_withdrawn);
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(OpenAiCompatible, FindsTheVersionThatItsBaseUrlLacks) {
  const ChatServer server([](const ChatRequest& got) {
    return got.path == "/v1/chat/completions" ? chat_completion("hi") : ChatResponse{404, "no"};
  });
  const auto shared = provider(without_version(server.base_url()));
  for (int i = 0; i < 2; ++i) EXPECT_EQ(std::get<ModelReply>(submit_to(*shared).get()).text, "hi");
  ASSERT_EQ(server.requests().size(), 3U);
  EXPECT_EQ(server.requests()[0].path, "/chat/completions");
}

TEST_F(OpenAiCompatible, RefusesABadUrlWithoutQuotingIt) {
  for (const char* url : {"", "localhost:8000", "http://", "ftp://localhost", "http://local host",
                          "http://me:hunter2@localhost", "http://hunter2@localhost",
                          "http://localhost?key=hunter2"}) {
    EXPECT_THAT([&] { checked_model(model, {url}); },
                testing::ThrowsMessage<UsageError>(
                    testing::AllOf(HasSubstr("--base-url"), Not(HasSubstr("hunter2")))))
        << url;
  }
}

TEST(CheckedModel, NeedsNoKeyAndSpellsTheProviderCanonically) {
  EXPECT_EQ(checked_model("OpenAI:GPT-5", {}), "openai:GPT-5");
  EXPECT_EQ(checked_model("Llama.CPP:qwen3:8b", {}), "llama.cpp:qwen3:8b");
  EXPECT_EQ(checked_model("DIR:Answers", {}), "dir:Answers");
  EXPECT_THAT([] { checked_model("antropic:claude", {}); },
              testing::ThrowsMessage<UsageError>(HasSubstr("did you mean anthropic?")));
}

TEST(CheckedModel, RefusesBadModelsAndOptions) {
  for (const char* model : {"", "gpt", "other:model", "openai:", "openai: ", "gemini:a?b"}) {
    EXPECT_THROW(checked_model(model, {}), UsageError) << model;
  }
  for (const ProviderOptions& bad : std::vector<ProviderOptions>{
           {.generation = {.temperature = -1}},
           {.generation = {.max_tokens = 0}},
           {.generation = {.top_p = 1.5}},
           {.generation = {.reasoning_budget_tokens = 100}},
           {.generation = {.max_tokens = 2000, .reasoning_budget_tokens = 2000}},
           {.generation = {.extra_body = "[]"}},
           {.request_timeout_s = 0},
           {.stall_timeout_s = -1},
           {.requests_per_minute = 0},
           {.api_key_variable = secret},
       }) {
    EXPECT_THROW(checked_model("anthropic:m", bad), UsageError);
  }
}

}  // namespace
}  // namespace warpmark
