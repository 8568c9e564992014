#include "providers/chat_completion.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "core/json.h"

namespace warpmark {
namespace {

using Kind = ChatError::Kind;

// Null when absent. Nothing here copies a value: a copy recurses as deep as the server nested.
const Json& field(const Json& object, const char* name) {
  static const Json absent;
  return object.contains(name) ? object.at(name) : absent;
}

std::string text_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

std::optional<std::int64_t> count_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  if (!value.is_number_integer() || value.get<std::int64_t>() < 0) return std::nullopt;
  return value.get<std::int64_t>();
}

Json parse_body(const std::string& body) {
  Json json = Json::parse(body, nullptr, false);
  if (!json.is_discarded()) return json;
  // A model can end a token in the middle of a character, which should not cost the whole reply.
  const auto valid_utf8 = Json::parse(dump_json(body)).get<std::string>();
  return Json::parse(valid_utf8, nullptr, false);
}

bool is_one_of(const Json& error, std::initializer_list<std::string_view> names) {
  const std::string code = text_field(error, "code");
  const std::string type = text_field(error, "type");
  return std::ranges::any_of(names, [&](auto name) { return name == code || name == type; });
}

bool is_context_overflow(int status, const Json& error, const std::string& message) {
  // vLLM and DeepSeek have no code for it, so only their wording tells.
  return is_one_of(error, {"context_length_exceeded", "exceed_context_size_error"}) ||
         (status == 400 && message.find("maximum context length") != std::string::npos);
}

ChatError classify(int status, const Json& error) {
  if (status == 402 ||
      is_one_of(error, {"insufficient_quota", "credit_balance_exhausted",
                        "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
                        "organization_usage_limit_exceeded"})) {
    return {Kind::fatal, "the account's quota is exhausted"};
  }
  if (status == 401 || status == 403 || is_one_of(error, {"invalid_api_key"})) {
    return {Kind::fatal, "the server refused access; check WARPMARK_API_KEY"};
  }
  if (status == 404 || status == 405 || is_one_of(error, {"model_not_found"})) {
    return {Kind::fatal, "the server has no such model or path; check --model and --base-url"};
  }
  if (status >= 300 && status < 400) {
    return {Kind::fatal, "the server redirects; give the final address as --base-url"};
  }
  if (is_one_of(error, {"unsupported_parameter", "unsupported_value"})) {
    return {Kind::fatal, "the model refuses one of the generation options"};
  }
  if (status == 408 || status == 409 || status == 429 || status >= 500) {
    return {Kind::transient, "the server is busy or failing"};
  }
  return {Kind::rejected, "the server rejected the request"};
}

std::variant<ModelReply, ChatError> read_error(const HttpResponse& response, const Json& error) {
  int status = response.status;
  // A gateway that has already sent its 200 puts the real status in the body.
  if (const auto code = count_field(error, "code"); status == 200 && code && *code < 600) {
    status = static_cast<int>(*code);
  }
  const std::string message =
      error.is_string() ? error.get<std::string>() : text_field(error, "message");
  if (is_context_overflow(status, error, message)) {
    return ModelReply{.finish_reason = std::string(finish_reasons::context_overflow),
                      .raw = response.body};
  }
  ChatError failure = classify(status, error);
  failure.summary += fmt::format(" (HTTP {})", status);
  failure.detail = message.empty() ? response.body : message;
  const auto advice = response.headers.find("x-should-retry");
  if (advice != response.headers.end() && failure.kind != Kind::fatal) {
    if (advice->second == "true") failure.kind = Kind::transient;
    if (advice->second == "false") failure.kind = Kind::rejected;
  }
  return failure;
}

std::string content_of(const Json& message) {
  const Json& content = field(message, "content");
  if (!content.is_array()) return text_field(message, "content");
  std::string text;
  for (const Json& part : content) {
    if (text_field(part, "type") == "text") text += text_field(part, "text");
  }
  return text;
}

std::variant<ModelReply, ChatError> read_choice(const HttpResponse& response, const Json& choice,
                                                const Json& usage) {
  if (const Json& error = field(choice, "error"); !error.is_null()) {
    return read_error(response, error);
  }
  const std::string finish_reason = text_field(choice, "finish_reason");
  for (const char* servers_fault : {"error", "abort", "aborted", "insufficient_system_resource"}) {
    if (finish_reason == servers_fault) {
      return ChatError{Kind::transient, "the server abandoned the reply", finish_reason};
    }
  }
  const Json& message = field(choice, "message");
  if (!message.is_object()) {
    return ChatError{Kind::rejected, "the server's response has no message", response.body};
  }
  ModelReply reply{.text = content_of(message),
                   .reasoning = text_field(message, "reasoning_content"),
                   .finish_reason = finish_reason,
                   .prompt_tokens = count_field(usage, "prompt_tokens"),
                   .completion_tokens = count_field(usage, "completion_tokens"),
                   .reasoning_tokens =
                       count_field(field(usage, "completion_tokens_details"), "reasoning_tokens"),
                   .raw = response.body};
  if (reply.reasoning.empty()) reply.reasoning = text_field(message, "reasoning");
  if (reply.text.empty()) reply.text = text_field(message, "refusal");
  return reply;
}

}  // namespace

std::string chat_request_body(const std::string& model, const std::string& prompt,
                              const ProviderOptions& options) {
  const Json message = {{"role", "user"}, {"content", prompt}};
  Json body = {{"model", model}, {"messages", Json::array({message})}, {"stream", false}};
  if (options.generation.temperature) body["temperature"] = *options.generation.temperature;
  // The older of the limit's two names, and the one that compatible servers all know.
  if (options.generation.max_tokens) body["max_tokens"] = *options.generation.max_tokens;
  return dump_json(body);
}

std::variant<ModelReply, ChatError> read_chat_response(const HttpResponse& response) {
  const Json body = parse_body(response.body);
  if (const Json& error = field(body, "error"); !error.is_null()) {
    return read_error(response, error);
  }
  // Older vLLM puts the error's fields at the top.
  if (response.status != 200 || text_field(body, "object") == "error") {
    return read_error(response, body);
  }
  if (body.is_discarded()) {
    return ChatError{Kind::rejected, "the server's response is not JSON", response.body};
  }
  const Json& choices = field(body, "choices");
  if (!choices.is_array() || choices.empty()) {
    return ChatError{Kind::rejected, "the server's response has no choices", response.body};
  }
  return read_choice(response, choices.front(), field(body, "usage"));
}

}  // namespace warpmark
