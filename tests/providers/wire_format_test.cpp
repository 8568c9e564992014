#include <gmock/gmock.h>

#include <algorithm>

#include "core/support/stopwatch.h"
#include "core/support/text.h"
#include "providers/formats/presets.h"
#include "providers/formats/response_reader.h"
#include "tests/providers/provider_fixture.h"
#include "tests/providers/wire_samples.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

struct Api {
  std::string provider;
  const WireSample& (*sample)();
  std::string key_variable;
  std::string target = "/v1/chat/completions";
  std::string key_header = "authorization";
};

std::ostream& operator<<(std::ostream& out, const Api& api) { return out << api.provider; }

const std::vector<Api> apis{
    {"openai", responses_sample, "OPENAI_API_KEY", "/v1/responses"},
    {"openai-chat", chat_sample, "OPENAI_API_KEY"},
    {"anthropic", anthropic_sample, "ANTHROPIC_API_KEY", "/v1/messages", "x-api-key"},
    {"gemini", gemini_sample, "GOOGLE_API_KEY", "/v1/models/m:streamGenerateContent?alt=sse",
     "x-goog-api-key"},
    {"openai-compatible", chat_sample, "WARPMARK_API_KEY"},
    {"deepseek", chat_sample, "DEEPSEEK_API_KEY"},
    {"openrouter", chat_sample, "OPENROUTER_API_KEY"},
    {"together", chat_sample, "TOGETHER_API_KEY"},
    {"vllm", chat_sample, "VLLM_API_KEY"},
    {"ollama", chat_sample, "OLLAMA_API_KEY"},
    {"llama.cpp", chat_sample, "LLAMA_API_KEY"}};

void expect_sample_reply(const ModelReply& reply) {
  EXPECT_EQ(reply.text, "int π;");
  EXPECT_EQ(reply.reasoning, "Hmm.");
  EXPECT_EQ(reply.finish_reason, "stop");
  EXPECT_EQ(reply.prompt_tokens, 30);
  EXPECT_EQ(reply.cached_tokens, 20);
  EXPECT_EQ(reply.completion_tokens, 12);
  EXPECT_EQ(reply.reasoning_tokens, 5);
}

class EachProvider : public ProviderFixture, public testing::WithParamInterface<Api> {
 protected:
  void SetUp() override {
    set_every_key();
    model = GetParam().provider + ":m";
  }

  // The events up to the one with "int ", and that one.
  std::string opening() const {
    return sample.stream.substr(0, sample.stream.find("\n\n", sample.stream.find("int ")) + 2);
  }
  std::variant<ModelReply, ServerError> read(const std::string& stream) const {
    ResponseReader reader(
        *std::ranges::find(presets(), GetParam().provider, &Preset::name)->format);
    for (const char& byte : stream) reader.feed({&byte, 1});
    return reader.finish({200}, std::nullopt);
  }

  const WireSample& sample = GetParam().sample();
};

INSTANTIATE_TEST_SUITE_P(Wire, EachProvider, testing::ValuesIn(apis), [](const auto& test) {
  return replace_all(replace_all(test.param.provider, "-", "_"), ".", "_");
});

TEST(Presets, EachIsTested) { EXPECT_EQ(apis.size(), presets().size()); }

TEST_P(EachProvider, PostsToItsPathWithItsOwnKeyAlone) {
  const ChatServer server(Script{stream_of(sample.stream)});
  expect_sample_reply(reply(server));
  const ChatRequest sent = server.requests().at(0);
  EXPECT_EQ(sent.target, GetParam().target);
  const std::string scheme = GetParam().key_header == "authorization" ? "Bearer " : "";
  EXPECT_EQ(sent.headers.at(GetParam().key_header), scheme + "value-of-" + GetParam().key_variable);
  const auto holds_key = [](auto& header) { return header.second.ends_with("_API_KEY"); };
  EXPECT_EQ(std::ranges::count_if(sent.headers, holds_key), 1);
}

TEST_P(EachProvider, ReadsAStreamHoweverItIsSplitAndItsLinesEnd) {
  for (const char* line_end : {"\n", "\r\n", "\r"}) {
    const std::string stream = "\xEF\xBB\xBF" + replace_all(sample.stream, "\n", line_end);
    expect_sample_reply(std::get<ModelReply>(read(stream)));
    for (const std::size_t bytes : {1, 61}) expect_sample_reply(reply_to(stream_of(stream, bytes)));
  }
}

TEST_P(EachProvider, JoinsAnEventsDataLines) {
  const std::string stream = replace_all(sample.stream, "data: {", "data:{\n: note\ndata: ");
  expect_sample_reply(reply_to(stream_of(stream)));
}

TEST_P(EachProvider, ReadsAnUnstreamedBody) {
  const ModelReply got = reply_to({.body = "\n" + sample.body});
  expect_sample_reply(got);
  EXPECT_EQ(got.raw, "\n" + sample.body);
}

TEST_P(EachProvider, AStreamCutAtAnyByteIsWholeOrRetried) {
  const std::size_t finish_end = sample.stream.find(sample.finish) + trim(sample.finish).size();
  for (std::size_t size = opening().size(); size <= sample.stream.size(); ++size) {
    const auto outcome = read(sample.stream.substr(0, size));
    if (const auto* got = std::get_if<ModelReply>(&outcome)) {
      EXPECT_GE(size, finish_end);
      EXPECT_EQ(got->text, "int π;") << size;
    } else {
      EXPECT_EQ(std::get<ServerError>(outcome).kind, ServerError::Kind::transient) << size;
    }
  }
}

TEST_P(EachProvider, KeepsLittleOfALongStreamsFraming) {
  const std::string start = opening();
  const std::string delta = start.substr(start.rfind("data: "));
  std::string stream = start;
  while (stream.size() < max_reply_bytes / 16) stream += delta;
  const ModelReply got = reply_to(stream_of(stream + sample.stream.substr(start.size()), 1 << 16));
  EXPECT_THAT(got.text, testing::EndsWith("int π;"));
  EXPECT_LT(got.raw.size(), 1000U);
  EXPECT_THAT(got.raw, HasSubstr("usage"));
}

TEST_P(EachProvider, RetriesBrokenStreamsAndBusyServersFromTheStart) {
  for (const ChatResponse& first : Script{
           {.body = sample.stream, .breaks_off = true, .chunk_bytes = 50},
           stream_of(opening()),
           stream_of(opening() + "data: {\"hole\n\n" + sample.stream.substr(opening().size())),
           stream_of(opening() + sample.failure_in_stream),
           {429, sample.rate_limit_body},
           {500, "oops"},
           {529, ""},
       }) {
    const ChatServer server(Script{first, stream_of(sample.stream)});
    expect_sample_reply(reply(server));
    EXPECT_EQ(server.requests().size(), 2U) << first.body;
  }
}

TEST_P(EachProvider, ReportsAnErrorWithinAStream) {
  const ProviderFailure got = failure_of(stream_of(opening() + sample.failure_in_stream), 3);
  EXPECT_THAT(got.message, HasSubstr(": Lost (tried 3 times)"));
  EXPECT_FALSE(got.stops_run);
}

TEST_P(EachProvider, WaitsAsLongAsItIsAsked) {
  const ChatServer server(
      Script{{429, sample.rate_limit_body, {{"Retry-After", "0.1"}}}, stream_of(sample.stream)});
  const Stopwatch stopwatch;
  expect_sample_reply(reply(server));
  EXPECT_GE(stopwatch.elapsed_us(), 100'000);
}

TEST_P(EachProvider, GivesUpOnAStalledStream) {
  options.stall_timeout_s = 0.1;
  const ChatServer server(Script{{.body = opening(), .chunk_bytes = 4096, .stalls = true}});
  const ProviderFailure got = failure(server);
  EXPECT_THAT(got.message, testing::EndsWith("sent nothing for 0.1 s (tried 2 times)"));
  EXPECT_FALSE(got.stops_run);
}

TEST_P(EachProvider, KeepsAWholeReplyWhoseStreamStaysOpen) {
  // Its streams have no closing event, so only silence tells that nothing follows.
  if (GetParam().provider == "gemini") options.stall_timeout_s = 1;
  expect_sample_reply(reply_to({.body = sample.stream, .chunk_bytes = 4096, .stalls = true}));
}

TEST_P(EachProvider, ReplacesInvalidUtf8AndLoneSurrogates) {
  const std::string stream = replace_all(sample.stream, "π", "\xFF\\ud83d\\ud83d\\ude00\\\\udc00");
  EXPECT_EQ(reply_to(stream_of(stream)).text, "int \uFFFD\uFFFD\U0001F600\\udc00;");
}

TEST_P(EachProvider, TheTokenLimitAndAnOverflowAreReplies) {
  const ModelReply cut =
      reply_to(stream_of(replace_all(sample.stream, sample.finish, sample.finish_at_limit)));
  EXPECT_EQ(cut.finish_reason, finish_reasons::length);
  EXPECT_EQ(cut.text, "int π;");
  EXPECT_EQ(reply_to({400, sample.overflow_body}).finish_reason, finish_reasons::context_overflow);
  const std::string event = "data: " + replace_all(sample.overflow_body, "\n", "") + "\n\n";
  EXPECT_EQ(reply_to(stream_of(event)).finish_reason, finish_reasons::context_overflow);
}

TEST_P(EachProvider, ABadKeyOrAnEmptyAccountStopsTheRunAtOnce) {
  const ProviderFailure bad_key = failure_of({sample.bad_key_status, sample.bad_key_body});
  EXPECT_TRUE(bad_key.stops_run);
  EXPECT_THAT(bad_key.message, HasSubstr("check " + GetParam().key_variable));
  const ProviderFailure quota = failure_of({sample.quota_status, sample.quota_body});
  EXPECT_TRUE(quota.stops_run);
  EXPECT_THAT(quota.message, HasSubstr("exhausted"));
}

using Quirks = ProviderFixture;

TEST_F(Quirks, GeminisDailyQuotaGetsOneWait) {
  set_every_key();
  model = "gemini:m";
  const std::string body =
      replace_all(gemini_sample().quota_body, "}]}", R"(}]},{"retryDelay":"0.1s"})");
  const Stopwatch stopwatch;
  EXPECT_TRUE(failure_of({429, body}, 2).stops_run);
  EXPECT_GE(stopwatch.elapsed_us(), 100'000);
}

TEST_F(Quirks, EachApisRefusalIsAContentFilter) {
  set_every_key();
  for (const auto& [name, body] : std::vector<std::pair<std::string, std::string>>{
           {"gemini:m", R"({"promptFeedback":{"blockReason":"OTHER"}})"},
           {"gemini:m", R"({"candidates":[{"finishReason":"RECITATION"}]})"},
           {"anthropic:m", R"({"type":"message","content":[],"stop_reason":"refusal"})"},
           {"openai:m",
            R"({"status":"incomplete","incomplete_details":{"reason":"content_filter"}})"}}) {
    model = name;
    EXPECT_EQ(reply_to({200, body}).finish_reason, finish_reasons::content_filter) << body;
  }
}

TEST_F(Quirks, ReadsOtherServersCounts) {
  const ModelReply got =
      reply_to({200, R"({"choices":[{"message":{"content":"x"},"finish_reason":"eos"}],"usage":{)"
                     R"("prompt_tokens":30,"prompt_cache_hit_tokens":20,"completion_tokens":7,)"
                     R"("completion_tokens_details":{"reasoning_tokens":5},"total_tokens":42}})"});
  EXPECT_EQ(got.finish_reason, "stop");
  EXPECT_EQ(got.cached_tokens, 20);
  EXPECT_EQ(got.completion_tokens, 12);
}

TEST(Presets, TakeABaseUrlWithOrWithoutItsVersion) {
  const auto first_url = [](std::string_view name, const std::string& base_url) {
    return address_of(*std::ranges::find(presets(), name, &Preset::name), "m", base_url).urls.at(0);
  };
  for (const std::string end : {"", "/", "/v1", "/v1/", "/v1/messages"}) {
    EXPECT_EQ(first_url("anthropic", "http://v1" + end), "http://v1/v1/messages");
  }
  EXPECT_EQ(first_url("gemini", "http://localhost/google"),
            "http://localhost/google/v1beta/models/m:streamGenerateContent?alt=sse");
  EXPECT_EQ(first_url("vllm", ""), "http://localhost:8000/v1/chat/completions");
}

}  // namespace
}  // namespace warpmark
