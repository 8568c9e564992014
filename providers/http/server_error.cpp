#include "providers/http/server_error.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/support/json.h"
#include "core/support/lists.h"
#include "core/support/text.h"
#include "providers/http/retry.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

using Kind = ServerError::Kind;

struct Evidence {
  int status = 0;
  // Every code, type and reason in the error.
  std::vector<std::string_view> codes;
  // The message, in lower case. It is consulted only where a server has no code for the case.
  std::string wording;
  bool names_a_wait = false;
  bool names_daily_quota = false;
  bool is_moderation = false;
  bool has_metadata = false;
  // The server had begun to answer.
  bool is_inside_reply = false;

  bool has_code(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(codes, [&](auto code) { return is_one_of(code, names); });
  }
};

std::vector<std::string_view> codes_of(const Json& error) {
  std::vector<std::string_view> codes{text_field(error, "code"), text_field(error, "type"),
                                      text_field(field(error, "details"), "error_code"),
                                      text_field(field(error, "metadata"), "reason"),
                                      text_field(field(error, "metadata"), "error_type")};
  for (const Json& detail : list_field(error, "details")) {
    codes.push_back(text_field(detail, "reason"));
  }
  return codes;
}

// A server that has already sent its 200 puts the real status, or a name for it, in the body.
int status_within(const Json& error, const Evidence& evidence) {
  const auto number = count_field(error, "code");
  const auto code = number ? number : parse_integer(text_field(error, "code"));
  if (code >= 400 && code < 600) return static_cast<int>(*code);
  if (evidence.has_code({"rate_limit_error", "rate_limit_exceeded"})) return 429;
  if (evidence.has_code({"overloaded_error", "server_is_overloaded", "provider_overloaded"}))
    return 529;
  if (evidence.has_code({"api_error", "server_error", "timeout_error"})) return 500;
  if (evidence.has_code({"authentication_error", "permission_error"})) return 401;
  if (evidence.has_code({"invalid_request_error", "invalid_prompt"})) return 400;
  return 200;
}

std::string message_of(const Json& error) {
  if (error.is_string()) return error.get<std::string>();
  std::string message(text_field(error, "message"));
  // OpenRouter's own message is only "Provider returned error".
  if (const auto upstream = text_field(field(error, "metadata"), "raw"); !upstream.empty()) {
    message.append(": ").append(upstream);
  }
  return message;
}

// Gemini's "36s".
std::optional<double> retry_delay_s(const Json& error) {
  for (const Json& detail : list_field(error, "details")) {
    const std::string_view delay = text_field(detail, "retryDelay");
    if (delay.ends_with('s')) return parse_duration(delay.substr(0, delay.size() - 1));
  }
  return std::nullopt;
}

bool names_daily_quota(const Json& error) {
  for (const Json& detail : list_field(error, "details")) {
    for (const Json& violation : list_field(detail, "violations")) {
      if (mentions(text_field(violation, "quotaId"), {"PerDay"})) return true;
    }
  }
  return false;
}

bool is_context_overflow(const Evidence& evidence) {
  if (evidence.has_code({"context_length_exceeded", "exceed_context_size_error"})) return true;
  const int status = evidence.status;
  return (status == 200 || status == 400 || status == 413 || status == 422) &&
         mentions(evidence.wording,
                  {"maximum context length", "maximum model length", "prompt is too long",
                   "exceed context limit", "exceeds the context", "exceeds the available context",
                   "exceeds the maximum number of tokens", "longer than the model's context",
                   "`inputs` tokens + `max_new_tokens`", "max_tokens must be at least 1, got"});
}

bool is_out_of_quota(const Evidence& evidence) {
  if (evidence.has_code({"insufficient_quota", "credit_balance_exhausted", "billing_error",
                         "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
                         "organization_usage_limit_exceeded", "enforced_spend_limit_reached"})) {
    return true;
  }
  // Anthropic's, which have the types of an ordinary bad request and rate limit.
  const bool is_final =
      evidence.status == 400 || (evidence.status == 429 && !evidence.names_a_wait);
  return evidence.status == 402 ||
         (is_final && mentions(evidence.wording, {"credit balance", "usage limit", "spend limit",
                                                  "spending limit", "spend cap"}));
}

std::pair<Kind, const char*> judge(const Evidence& evidence) {
  const int status = evidence.status;
  if (is_context_overflow(evidence)) return {Kind::context_overflow, "the prompt is too long"};
  if (evidence.has_code({"in_flight_budget_exhausted"})) {
    return {Kind::busy, "the account has too many requests in flight"};
  }
  if (is_out_of_quota(evidence)) return {Kind::fatal, "the account's quota is exhausted"};
  if (status == 429 && evidence.names_daily_quota) {
    return {Kind::daily_quota, "the account's quota for the day is exhausted"};
  }
  if ((status == 403 && evidence.is_moderation) ||
      evidence.has_code({"bio_policy", "misalignment_policy_violation", "content_policy_violation",
                         "content_filter", "refusal"})) {
    return {Kind::refused, "the server's policy refuses the request"};
  }
  if (evidence.has_code({"max_tokens_exceeded"}) && evidence.is_inside_reply)
    return {Kind::cut_off, "the token limit was reached"};
  if (evidence.has_code({"data_residency_mismatch"})) {
    return {Kind::fatal, "the account's data must stay in another region; check --base-url"};
  }
  // OpenRouter's, which has 401 for a bad key.
  if (status == 403 && !evidence.has_code({"authentication"}) &&
      (evidence.has_metadata || mentions(evidence.wording, {"guardrail"}))) {
    return {Kind::rejected, "a guardrail of the account blocks the request"};
  }
  if (status == 401 || status == 403 || evidence.has_code({"invalid_api_key", "API_KEY_INVALID"}) ||
      (status == 400 && mentions(evidence.wording, {"api key not valid"}))) {
    return {Kind::bad_key, "the server refused access"};
  }
  if (status == 404 || status == 405 || evidence.has_code({"model_not_found"}) ||
      (status == 400 && mentions(evidence.wording, {"model not exist", "not a valid model"}))) {
    return {Kind::not_found, "the server has no such model or path; check --model and --base-url"};
  }
  if (status >= 300 && status < 400) {
    return {Kind::fatal, "the server redirects; give the final address as --base-url"};
  }
  if (evidence.has_code({"unsupported_parameter", "unsupported_value", "unknown_parameter"})) {
    return {Kind::fatal, "the model refuses one of the generation options"};
  }
  if (status == 429 && evidence.wording.starts_with("request too large")) {
    return {Kind::rejected, "the request alone is over the account's limit for a minute"};
  }
  if (status == 429 || status == 503 || status == 529) return {Kind::busy, "the server is busy"};
  if (status == 408 || status == 409 || status >= 500) {
    return {Kind::transient, "the server is failing"};
  }
  return {Kind::rejected, "the server rejected the request"};
}

void obey_advice(const HttpHead& head, Kind& kind) {
  const auto advice = head.headers.find("x-should-retry");
  if (advice == head.headers.end()) return;
  if (advice->second == "true" && kind == Kind::rejected) kind = Kind::transient;
  if (advice->second == "false" && (kind == Kind::transient || kind == Kind::busy)) {
    kind = Kind::rejected;
  }
}

}  // namespace

ServerError classify_error(const HttpHead& head, const Json& error, std::string_view text) {
  ServerError result{.detail = message_of(error),
                     .parameter = std::string(text_field(error, "param")),
                     .retry_after_s = retry_after_s(head, std::time(nullptr))};
  if (result.detail.empty()) result.detail = text;
  if (!result.retry_after_s) result.retry_after_s = retry_delay_s(error);

  Evidence evidence{.codes = codes_of(error),
                    .wording = to_lower(result.detail),
                    .names_a_wait = result.retry_after_s.has_value(),
                    .names_daily_quota = names_daily_quota(error),
                    .is_moderation = !list_field(field(error, "metadata"), "reasons").empty(),
                    .has_metadata = field(error, "metadata").is_object(),
                    .is_inside_reply = head.status == 200};
  evidence.status = head.status == 200 ? status_within(error, evidence) : head.status;

  const auto [kind, summary] = judge(evidence);
  result.kind = kind;
  result.status = evidence.status;
  result.summary = fmt::format("{} (HTTP {})", summary, evidence.status);
  obey_advice(head, result.kind);
  return result;
}

}  // namespace warpmark
