// What single vendors do their own way, as their SDKs describe it.

#include "core/support/json.h"
#include "providers/extract/extract.h"
#include "tests/providers/provider_fixture.h"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Vendors : public ProviderFixture {
 protected:
  void SetUp() override { set_every_key(); }

  Json request_of(const std::string& name, const GenerationOptions& generation) {
    model = name;
    options.generation = generation;
    const ChatServer server(Script{{.status = 418}});
    failure(server);
    return Json::parse(server.requests().at(0).body);
  }
};

TEST_F(Vendors, EachGetsItsOwnControlsOfReasoning) {
  EXPECT_EQ(request_of("vllm:m", {.reasoning_budget_tokens = 99})["thinking_token_budget"], 99);
  const Json deepseek = request_of("deepseek:m", {.reasoning_effort = "none"});
  EXPECT_EQ(deepseek["thinking"], Json({{"type", "disabled"}}));
  EXPECT_FALSE(deepseek.contains("reasoning_effort"));
  EXPECT_EQ(request_of("together:m", {.reasoning_effort = "none"})["reasoning"],
            Json({{"enabled", false}}));
  EXPECT_EQ(request_of("together:m", {.reasoning_effort = "low"})["reasoning_effort"], "low");
}

TEST_F(Vendors, AnEffortThatDeepSeekRunsAsAnotherIsRecorded) {
  model = "deepseek:m";
  options.generation.reasoning_effort = "medium";
  EXPECT_THAT(reply_to(chat_completion("text")).dropped_options, ElementsAre(HasSubstr("medium")));
}

TEST_F(Vendors, OnlyAClaudeThatThinksUnaskedIsAskedToShowIt) {
  EXPECT_EQ(request_of("anthropic:claude-opus-5-6", {})["thinking"]["display"], "summarized");
  for (const char* older : {"claude-opus-4-8", "claude-3-5-sonnet-20241022"}) {
    EXPECT_FALSE(request_of(std::string("anthropic:") + older, {}).contains("thinking"));
  }
}

TEST_F(Vendors, APolicyBlockIsARefusalAndNeitherAnOutageNorABadKey) {
  const auto expect_refusal = [&](const ChatResponse& response, const std::string& category) {
    const ChatServer server(Script{response});
    const ModelReply refusal = reply(server);
    EXPECT_EQ(refusal.finish_reason, finish_reasons::content_filter);
    EXPECT_EQ(refusal_category(refusal.raw), category);
    EXPECT_EQ(server.requests().size(), 1U);
  };
  model = "openai:m";
  expect_refusal(
      stream_of(R"(data: {"type":"response.failed","response":{"error":{"code":"bio_policy"}}})"
                "\n\n"),
      "bio_policy");
  model = "anthropic:m";
  expect_refusal(stream_of(R"(data: {"type":"message_delta","delta":{"stop_reason":"refusal",)"
                           R"("stop_details":{"category":"frontier_llm"}}})"
                           "\n\n"),
                 "frontier_llm");
  model = "openrouter:m";
  expect_refusal(
      {.status = 403, .body = R"({"error":{"code":403,"metadata":{"error_type":"refusal"}}})"},
      "refusal");
  expect_refusal({403, R"({"error":{"code":403,"metadata":{"reasons":["flagged"]}}})"}, "");
  const ProviderFailure blocked = failure_of(
      {.status = 403,
       .body = R"({"error":{"code":403,"metadata":{"error_type":"permission_denied"}}})"});
  EXPECT_FALSE(blocked.stops_run);
  EXPECT_THAT(blocked.message, HasSubstr("guardrail"));
}

TEST_F(Vendors, CacheWritesAndTheChargeAreRead) {
  model = "openrouter:m";
  const ModelReply routed = reply_to({.body = R"({"choices":[{"message":{"content":"a"}}],
      "usage":{"cost":0.25,"prompt_tokens_details":{"cache_write_tokens":7}}})"});
  EXPECT_EQ(routed.cache_write_tokens, 7);
  EXPECT_EQ(routed.billed_cost, 0.25);
  model = "openai:m";
  EXPECT_EQ(
      reply_to(
          {.body =
               R"({"status":"completed","usage":{"input_tokens_details":{"cache_write_tokens":8}}})"})
          .cache_write_tokens,
      8);
  model = "anthropic:m";
  EXPECT_EQ(reply_to({.body = R"({"type":"message","usage":{"cache_creation_input_tokens":9}})"})
                .cache_write_tokens,
            9);
}

}  // namespace
}  // namespace warpmark
