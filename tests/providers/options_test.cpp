#include <gmock/gmock.h>

#include <latch>

#include "core/support/json.h"
#include "tests/providers/provider_fixture.h"
#include "tests/providers/wire_samples.h"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GenerationOptionsOnTheWire : public ProviderFixture {
 protected:
  void SetUp() override { set_every_key(); }

  // The last request's body, less its model and prompt, once the server has refused the earlier
  // ones with these messages.
  Json body_after(const std::string& provider, const std::vector<std::string>& refusals = {}) {
    model = provider + ":m";
    Script script;
    for (const std::string& refusal : refusals) script.push_back(chat_error(400, refusal));
    script.push_back({200, provider == "openai"      ? responses_sample().body
                           : provider == "anthropic" ? anthropic_sample().body
                           : provider == "gemini"    ? gemini_sample().body
                                                     : chat_sample().body});
    const ChatServer server(script);
    dropped = reply(server).dropped_options;
    Json body = Json::parse(server.requests().back().body);
    EXPECT_THAT(body.dump(), HasSubstr(R"("hello")"));
    for (const char* name : {"model", "messages", "input", "contents"}) body.erase(name);
    return body;
  }

  std::vector<std::string> dropped;
};

const GenerationOptions everything{
    .temperature = 0.5, .max_tokens = 9000, .top_p = 0.75, .reasoning_effort = "low"};

TEST_F(GenerationOptionsOnTheWire, EachApiHasItsOwnSpelling) {
  options.generation = everything;
  EXPECT_EQ(body_after("openai"), R"({"stream":true,"store":false,"temperature":0.5,"top_p":0.75,
      "max_output_tokens":9000,"reasoning":{"effort":"low","summary":"auto"}})"_json);
  EXPECT_EQ(body_after("openai-chat"), R"({"stream":true,"stream_options":{"include_usage":true},
      "temperature":0.5,"top_p":0.75,"max_completion_tokens":9000,"reasoning_effort":"low"})"_json);
  EXPECT_EQ(body_after("openrouter"), R"({"stream":true,"stream_options":{"include_usage":true},
      "temperature":0.5,"top_p":0.75,"max_tokens":9000,"reasoning":{"effort":"low"}})"_json);
  EXPECT_EQ(body_after("anthropic"), R"({"stream":true,"temperature":0.5,"top_p":0.75,
      "max_tokens":9000,"thinking":{"type":"adaptive","display":"summarized"},
      "output_config":{"effort":"low"}})"_json);
  EXPECT_EQ(body_after("gemini"), R"({"generationConfig":{"temperature":0.5,"topP":0.75,
      "maxOutputTokens":9000,
      "thinkingConfig":{"includeThoughts":true,"thinkingLevel":"low"}}})"_json);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(GenerationOptionsOnTheWire, ABudgetGoesWhereThereIsAFieldForIt) {
  options.generation.reasoning_budget_tokens = 40'000;
  EXPECT_EQ(body_after("anthropic"), R"({"stream":true,"max_tokens":128000,
      "thinking":{"type":"enabled","budget_tokens":40000}})"_json);
  EXPECT_EQ(body_after("gemini")["generationConfig"]["thinkingConfig"]["thinkingBudget"], 40'000);
  EXPECT_EQ(body_after("openrouter")["reasoning"], R"({"max_tokens":40000})"_json);
  EXPECT_THAT(warnings, testing::IsEmpty());
  EXPECT_THAT(body_after("openai").dump(), testing::Not(HasSubstr("40000")));
  EXPECT_THAT(dropped, ElementsAre("reasoning_budget_tokens"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("reasoning_budget_tokens")));
}

TEST_F(GenerationOptionsOnTheWire, NoneTurnsThinkingOff) {
  options.generation.reasoning_effort = "none";
  EXPECT_EQ(body_after("anthropic"),
            R"({"stream":true,"max_tokens":128000,"thinking":{"type":"disabled"}})"_json);
  EXPECT_EQ(body_after("gemini"),
            R"({"generationConfig":{"thinkingConfig":{"thinkingBudget":0}}})"_json);
}

TEST_F(GenerationOptionsOnTheWire, AModelThatCannotStopThinkingNeverRunsUnderTheEffortNone) {
  model = "anthropic:m";
  setenv("ANTHROPIC_API_KEY", "key", 1);
  options.generation.reasoning_effort = "none";
  const ChatServer server([](const ChatRequest& request) {
    const std::string type = Json::parse(request.body).value("/thinking/type"_json_pointer, "");
    return chat_error(400, "\"thinking.type." + type + "\" is not supported for this model");
  });
  EXPECT_TRUE(failure(server).stops_run);
  ASSERT_EQ(server.requests().size(), 2);
  EXPECT_EQ(Json::parse(server.requests()[1].body)["thinking"]["type"], "between_tools");
}

TEST_F(GenerationOptionsOnTheWire, TheExtraBodyAddsReplacesAndRemoves) {
  options.generation = {.temperature = 1,
                        .extra_body = R"({"top_k":20,"stream":false,"temperature":null})"};
  EXPECT_EQ(body_after("vllm"), R"({"stream":false,"top_k":20})"_json);
}

TEST_F(GenerationOptionsOnTheWire, AChatServersRefusalsAreMetOneByOne) {
  options.generation = everything;
  EXPECT_EQ(body_after("vllm",
                       {"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
                        "Unsupported value: 'temperature' does not support 0.5 with this model.",
                        "Unsupported parameter: 'top_p' is not supported with this model.",
                        "stream_options: Extra inputs are not permitted",
                        "Unrecognized request argument supplied: reasoning_effort",
                        "Unsupported value: 'stream' does not support true with this model."}),
            R"({"max_completion_tokens":9000})"_json);
  EXPECT_THAT(dropped, ElementsAre("max_tokens (sent as max_completion_tokens)", "temperature",
                                   "top_p", "stream_options", "reasoning_effort", "stream"));
  EXPECT_EQ(warnings.size(), 6U);
}

TEST_F(GenerationOptionsOnTheWire, ResponsesGoesOnWithoutReasoning) {
  options.generation.reasoning_effort = "low";
  EXPECT_EQ(body_after("openai", {"You must be verified to generate reasoning summaries.",
                                  "Unsupported parameter: 'reasoning.effort'"}),
            R"({"stream":true,"store":false})"_json);
  EXPECT_THAT(dropped, ElementsAre("reasoning_summary", "reasoning_effort"));
}

TEST_F(GenerationOptionsOnTheWire, AnthropicSwitchesBetweenItsFormsOfThinking) {
  options.generation = {.temperature = 0, .reasoning_effort = "high"};
  EXPECT_EQ(body_after("anthropic",
                       {"`temperature` may only be set to 1 when thinking is enabled or in "
                        "adaptive mode.",
                        "max_tokens: 32000 > 8192, which is the maximum allowed for this model",
                        "adaptive thinking is not supported on this model"}),
            R"({"stream":true,"max_tokens":8192,
                "thinking":{"type":"enabled","budget_tokens":6144}})"_json);
  EXPECT_THAT(dropped, ElementsAre("temperature", "max_tokens", "reasoning_effort"));

  options.generation = {.reasoning_budget_tokens = 2000};
  EXPECT_EQ(body_after("anthropic",
                       {R"("thinking.type.enabled" is not supported for this model. )"
                        R"(Use "thinking.type.adaptive" and "output_config.effort")"})["thinking"],
            R"({"type":"adaptive","display":"summarized"})"_json);
  EXPECT_THAT(dropped, ElementsAre("reasoning_budget_tokens"));
}

TEST_F(GenerationOptionsOnTheWire, GeminiFallsBackToABudgetAndThenToNoThinking) {
  options.generation.reasoning_effort = "medium";
  const std::string no_level = "Thinking level is not supported for this model.";
  EXPECT_EQ(body_after("gemini", {no_level})["generationConfig"]["thinkingConfig"],
            R"({"includeThoughts":true,"thinkingBudget":8192})"_json);
  EXPECT_EQ(body_after("gemini", {no_level, "Thinking is not enabled for m"}), Json::object());
}

TEST_F(GenerationOptionsOnTheWire, AWrongValueStopsTheRunAndIsNotDropped) {
  options.generation = everything;
  for (const auto& [name, refusal] : std::vector<std::pair<std::string, std::string>>{
           {"openai-chat:m", "Invalid 'temperature': decimal above maximum value."},
           {"openai-chat:m", "max_tokens is too large: 9000."},
           {"openai:m", "'reasoning.effort' does not support 'low'. Supported values are: 'high'"},
           {"anthropic:m", "max_tokens: 9000 > 8192, which is the maximum allowed"},
           {"gemini:m", "The thinking budget (52428) is invalid."}}) {
    model = name;
    EXPECT_TRUE(failure_of(chat_error(400, refusal)).stops_run) << refusal;
  }
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(GenerationOptionsOnTheWire, ARefusalIsRememberedAndWarnedOfOnce) {
  constexpr int in_flight = 8;
  std::latch all_arrived(in_flight);
  const ChatServer server([&](const ChatRequest& got) {
    if (!Json::parse(got.body).contains("temperature")) return chat_completion("hi");
    all_arrived.arrive_and_wait();
    return ChatResponse{400, R"({"error":{"param":"temperature","message":"Not here."}})"};
  });
  options.generation.temperature = 0;
  options.retry.max_tries = 1;
  const auto shared = provider(server.base_url());
  for (int round = 0; round < 2; ++round) {
    for (auto& result : submit_many(*shared, in_flight)) {
      EXPECT_THAT(std::get<ModelReply>(result.get()).dropped_options, ElementsAre("temperature"));
    }
  }
  EXPECT_EQ(server.requests().size(), 3U * in_flight);
  EXPECT_THAT(warnings,
              ElementsAre(model + " refuses temperature; going on without it (Not here.)"));
}

}  // namespace
}  // namespace warpmark
