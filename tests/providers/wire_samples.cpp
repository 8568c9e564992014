#include "tests/providers/wire_samples.h"

#include <initializer_list>

namespace warpmark {
namespace {

std::string events(std::initializer_list<std::string> payloads) {
  std::string stream;
  for (const std::string& payload : payloads) stream += "data: " + payload + "\n\n";
  return stream;
}

std::string named_event(const std::string& type, const std::string& fields = "") {
  return "event: " + type + "\n" +
         events({R"({"type":")" + type + '"' + (fields.empty() ? "" : ",") + fields + "}"});
}

std::string chat_chunk(const std::string& delta, const std::string& finish_reason = "null") {
  return R"({"id":"c1","object":"chat.completion.chunk","choices":[{"index":0,"delta":)" + delta +
         R"(,"finish_reason":)" + finish_reason + R"(}],"usage":null})";
}

WireSample with_openai_errors(WireSample sample) {
  sample.rate_limit_body =
      R"({"error":{"message":"Slow down","type":"tokens","code":"rate_limit_exceeded"}})";
  sample.overflow_body = R"({"error":{"message":"Too long","code":"context_length_exceeded"}})";
  sample.bad_key_body = R"({"error":{"message":"Incorrect key","code":"invalid_api_key"}})";
  sample.quota_body = R"({"error":{"message":"Pay","type":"insufficient_quota","code":null}})";
  return sample;
}

std::string anthropic_error(const std::string& type, const std::string& message) {
  return R"({"type":"error","error":{"type":")" + type + R"(","message":")" + message + "\"}}";
}

std::string gemini_error(int code, const std::string& message, const std::string& detail = "") {
  return "{\n  \"error\": {\n    \"code\": " + std::to_string(code) + ",\n    \"message\": \"" +
         message + "\",\n    \"details\": [" + detail + "]\n  }\n}\n";
}

}  // namespace

const WireSample& chat_sample() {
  const std::string usage =
      R"("usage":{"prompt_tokens":30,"completion_tokens":12,"total_tokens":42,)"
      R"("prompt_tokens_details":{"cached_tokens":20},)"
      R"("completion_tokens_details":{"reasoning_tokens":5}})";
  static const WireSample sample = with_openai_errors(
      {.stream =
           ": keep-alive\n\n" +
           events({chat_chunk(R"({"role":"assistant","content":""})"),
                   chat_chunk(R"({"content":null,"reasoning_content":"Hm"})"),
                   chat_chunk(R"({"reasoning":"m.","reasoning_details":[{"text":"m."}]})"),
                   chat_chunk(R"({"content":"int "})"), chat_chunk(R"({"content":"π;"})"),
                   chat_chunk("{}", R"("stop")"), R"({"choices":[],)" + usage + "}", "[DONE]"}),
       .body = R"({"choices":[{"index":0,"finish_reason":"stop","message":{"content":"int π;",)"
               R"("reasoning_details":[{"type":"reasoning.text","text":"Hmm."}]}}],)" +
               usage + "}",
       .finish = R"("finish_reason":"stop")",
       .finish_at_limit = R"("finish_reason":"length")",
       .failure_in_stream = events({R"({"error":{"code":"server_error","message":"Lost"},)"
                                    R"("choices":[{"delta":{},"finish_reason":"error"}]})"})});
  return sample;
}

const WireSample& responses_sample() {
  const std::string rest =
      R"("error":null,"output":[)"
      R"({"type":"reasoning","summary":[{"type":"summary_text","text":"Hmm."}]},)"
      R"({"type":"message","content":[{"type":"output_text","text":"int π;"}]}],)"
      R"("usage":{"input_tokens":30,"input_tokens_details":{"cached_tokens":20},)"
      R"("output_tokens":12,"output_tokens_details":{"reasoning_tokens":5}}})";
  const std::string body = R"({"object":"response","status":"completed",)" + rest;
  const std::string finish = named_event("response.completed", R"("response":)" + body);
  static const WireSample sample = with_openai_errors(
      {.stream = named_event("response.created",
                             R"("response":{"status":"in_progress","error":null,"output":[]})") +
                 named_event("response.reasoning_summary_text.delta", R"("delta":"Hmm.")") +
                 named_event("response.output_text.delta", R"("delta":"int ")") +
                 named_event("response.output_text.delta", R"("delta":"π;")") +
                 named_event("response.output_text.done", R"("text":"int π;")") + finish,
       .body = body,
       .finish = finish,
       .finish_at_limit = named_event("response.incomplete",
                                      R"("response":{"status":"incomplete","output":[],)"
                                      R"("incomplete_details":{"reason":"max_output_tokens"}})"),
       .failure_in_stream =
           named_event("response.failed", R"("response":{"status":"failed",)"
                                          R"("error":{"code":"server_error","message":"Lost"}})")});
  return sample;
}

const WireSample& anthropic_sample() {
  const std::string input =
      R"("input_tokens":7,"cache_creation_input_tokens":3,"cache_read_input_tokens":20)";
  const std::string output = R"("output_tokens":12,"output_tokens_details":{"thinking_tokens":5})";
  const auto delta = [](const std::string& name, const std::string& text) {
    return named_event("content_block_delta", R"("delta":{"type":")" + name + R"(_delta",")" +
                                                  name + R"(":")" + text + "\"}");
  };
  static const WireSample sample{
      .stream = named_event("message_start", R"("message":{"type":"message","content":[],)"
                                             R"("stop_reason":null,"usage":{"output_tokens":1,)" +
                                                 input + "}}") +
                named_event("content_block_start",
                            R"("content_block":{"type":"thinking","thinking":""})") +
                delta("thinking", "Hmm.") + delta("signature", "c2ln") +
                named_event("content_block_stop") + named_event("ping") +
                named_event("content_block_start", R"("content_block":{"type":"text","text":""})") +
                delta("text", "int ") + delta("text", "π;") + named_event("content_block_stop") +
                named_event("message_delta",
                            R"("delta":{"stop_reason":"end_turn"},"usage":{)" + output + "}") +
                named_event("message_stop"),
      .body = R"({"type":"message","content":[{"type":"thinking","thinking":"Hmm."},)"
              R"({"type":"text","text":"int π;"}],"stop_reason":"end_turn","usage":{)" +
              input + "," + output + "}}",
      .finish = "end_turn",
      .finish_at_limit = "max_tokens",
      .failure_in_stream = "event: error\n" + events({anthropic_error("overloaded_error", "Lost")}),
      .rate_limit_body = anthropic_error("rate_limit_error", "Slow down"),
      .overflow_body =
          anthropic_error("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
      .bad_key_body = anthropic_error("authentication_error", "invalid x-api-key"),
      .quota_body = anthropic_error("rate_limit_error", "You have reached your API usage limits")};
  return sample;
}

const WireSample& gemini_sample() {
  const std::string thought = R"({"text":"Hmm.","thought":true})";
  const auto chunk = [](const std::string& parts, bool is_last) {
    return R"({"candidates":[{"content":{"role":"model","parts":[)" + parts + "]}" +
           (is_last ? R"(,"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":30,)"
                      R"("cachedContentTokenCount":20,"candidatesTokenCount":7,)"
                      R"("thoughtsTokenCount":5}})"
                    : R"(}],"usageMetadata":{"promptTokenCount":30}})");
  };
  static const WireSample sample{
      .stream = events({chunk(thought, false), chunk(R"({"text":"int "})", false),
                        chunk(R"({"text":"π;"})", true)}),
      .body = "[" + chunk(thought, false) + ",\r\n" + chunk(R"({"text":"int π;"})", true) + "]",
      .finish = "STOP",
      .finish_at_limit = "MAX_TOKENS",
      .failure_in_stream = gemini_error(500, "Lost"),
      .rate_limit_body = gemini_error(429, "You exceeded your current quota",
                                      R"({"violations":[{"quotaId":"RequestsPerMinute"}]})"),
      .overflow_body = gemini_error(
          400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
      .bad_key_status = 400,
      .bad_key_body = gemini_error(400, "Expired", R"({"reason":"API_KEY_INVALID"})"),
      .quota_body = gemini_error(429, "You exceeded your current quota",
                                 R"({"violations":[{"quotaId":"RequestsPerDayPerModel"}]})")};
  return sample;
}

}  // namespace warpmark
