#include <gmock/gmock.h>

#include <cstdlib>
#include <future>
#include <latch>

#include "core/errors.h"
#include "providers/http.h"
#include "providers/provider.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Not;
using Script = std::vector<ChatResponse>;

constexpr const char* secret = "sk-test/0123456789";

class OpenAiCompatible : public testing::Test {
 protected:
  void SetUp() override { forget_keys(); }
  void TearDown() override { forget_keys(); }
  static void forget_keys() {
    unsetenv("WARPMARK_API_KEY");
    unsetenv("OPENAI_API_KEY");
  }

  std::unique_ptr<Provider> provider(const std::string& base_url) {
    options.base_url = base_url;
    return make_provider("openai-compatible:qwen3:8b", options);
  }
  ModelReply reply(const ChatServer& server) {
    return std::get<ModelReply>(provider(server.base_url())->ask({.prompt = "hello"}));
  }
  ProviderFailure failure(const ChatServer& server) {
    return std::get<ProviderFailure>(provider(server.base_url())->ask({.prompt = "hello"}));
  }
  ModelReply reply_to(const ChatResponse& response) { return reply(ChatServer(Script{response})); }
  ProviderFailure failure_of(const ChatResponse& response, std::size_t expected_tries = 1) {
    const ChatServer server(Script{response});
    ProviderFailure result = failure(server);
    EXPECT_EQ(server.requests().size(), expected_tries) << result.message;
    EXPECT_THAT(result.message, Not(HasSubstr("\n")));
    return result;
  }

  ProviderOptions options{.retry = {.max_tries = 3, .first_delay_s = 0}};
};

TEST_F(OpenAiCompatible, PostsThePromptAndReadsTheReply) {
  const ChatServer server(Script{chat_completion("hi")});
  options.generation.temperature = 0.5;
  options.generation.max_tokens = 64;
  const auto got = std::get<ModelReply>(provider(server.base_url() + "/")->ask({.prompt = "p"}));
  EXPECT_EQ(got.text, "hi");
  EXPECT_EQ(got.finish_reason, "stop");
  EXPECT_EQ(got.prompt_tokens, 11);
  EXPECT_EQ(got.completion_tokens, 7);
  EXPECT_EQ(got.reasoning_tokens, std::nullopt);
  EXPECT_EQ(got.raw, chat_completion("hi").body);
  const ChatRequest sent = server.requests().at(0);
  EXPECT_EQ(sent.path, "/v1/chat/completions");
  EXPECT_FALSE(sent.headers.contains("authorization"));
  EXPECT_EQ(sent.body, R"({"max_tokens":64,"messages":[{"content":"p","role":"user"}],)"
                       R"("model":"qwen3:8b","stream":false,"temperature":0.5})");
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

TEST_F(OpenAiCompatible, PrefersItsOwnKeyVariable) {
  const ChatServer server(Script{chat_completion("hi")});
  setenv("OPENAI_API_KEY", "second\r\n", 1);
  reply(server);
  setenv("WARPMARK_API_KEY", "first", 1);
  reply(server);
  EXPECT_EQ(server.requests().at(0).headers.at("authorization"), "Bearer second");
  EXPECT_EQ(server.requests().at(1).headers.at("authorization"), "Bearer first");
  setenv("WARPMARK_API_KEY", "two\nlines", 1);
  EXPECT_THROW(provider(server.base_url()), UsageError);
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
           chat_error(429, "quota", "insufficient_quota"),
           chat_error(400, "temperature", "unsupported_value"),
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
           {200, R"({"error":"words"})"},
           {200, R"({"error":)" + std::string(200'000, '[') + std::string(200'000, ']') + "}"},
       }) {
    const ProviderFailure got = failure_of(response);
    EXPECT_FALSE(got.stops_run) << got.message;
    EXPECT_LT(got.message.size(), 400U);
  }
}

TEST_F(OpenAiCompatible, RefusesAHugeResponse) {
  EXPECT_THAT(failure_of({200, std::string(max_response_bytes + 1, ' ')}).message,
              HasSubstr("over 16 MiB"));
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
  const auto got = std::get<ProviderFailure>(provider(port.base_url())->ask({}));
  EXPECT_THAT(got.message, HasSubstr("cannot reach " + port.base_url()));
  EXPECT_TRUE(got.stops_run);
}

TEST_F(OpenAiCompatible, ServesSeveralThreads) {
  const ChatServer server([](const ChatRequest& got) { return chat_completion(got.prompt()); });
  const auto shared = provider(server.base_url());
  std::map<std::string, std::future<ProviderResult>> results;
  for (const char* prompt : {"a", "b", "c", "d"}) {
    results[prompt] =
        std::async(std::launch::async, [&, prompt] { return shared->ask({.prompt = prompt}); });
  }
  for (auto& [prompt, result] : results) EXPECT_EQ(std::get<ModelReply>(result.get()).text, prompt);
}

TEST_F(OpenAiCompatible, RefusesABadUrlWithoutQuotingIt) {
  for (const char* url : {"", "localhost:8000", "http://", "ftp://localhost", "http://local host",
                          "http://me:hunter2@localhost", "http://hunter2@localhost",
                          "http://localhost?key=hunter2"}) {
    EXPECT_THAT([&] { provider(url); }, testing::ThrowsMessage<UsageError>(testing::AllOf(
                                            HasSubstr("--base-url"), Not(HasSubstr("hunter2")))))
        << url;
  }
}

TEST_F(OpenAiCompatible, RefusesBadModelsAndOptions) {
  const std::string url = "http://localhost/v1";
  for (const char* model : {"", "gpt", "other:model", "openai-compatible:"}) {
    EXPECT_THROW(make_provider(model, {url}), UsageError) << model;
  }
  for (const ProviderOptions& bad : {ProviderOptions{.base_url = url, .generation = {.temperature = -1}},
                                     ProviderOptions{.base_url = url, .generation = {.max_tokens = 0}},
                                     ProviderOptions{.base_url = url, .request_timeout_s = 0}}) {
    EXPECT_THROW(make_provider("openai-compatible:m", bad), UsageError);
  }
}

}  // namespace
}  // namespace warpmark
