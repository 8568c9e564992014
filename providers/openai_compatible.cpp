#include "providers/openai_compatible.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "core/errors.h"
#include "core/text.h"
#include "providers/api_key.h"
#include "providers/chat_completion.h"
#include "providers/http.h"
#include "providers/retry.h"

namespace warpmark {
namespace {

constexpr std::size_t max_detail_bytes = 300;

struct FailedTry {
  ProviderFailure failure;
  // The most tries that this kind of failure deserves.
  int max_tries = 1;
  std::optional<double> retry_after_s;
};

std::string one_line(std::string_view text) {
  std::string line = truncate_text(trim(text), max_detail_bytes);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return printable(line);
}

class OpenAiCompatible final : public Provider {
 public:
  OpenAiCompatible(std::string model, ProviderOptions options)
      : model_(std::move(model)),
        options_(std::move(options)),
        url_(checked_base_url(options_.base_url) + "/chat/completions"),
        key_(ApiKey::from_environment({"WARPMARK_API_KEY", "OPENAI_API_KEY"})) {}

  ProviderResult ask(const ModelRequest& request) const override {
    HttpRequest post{.url = url_,
                     .headers = {"Content-Type: application/json", "Accept: application/json"},
                     .body = chat_request_body(model_, request.prompt, options_),
                     .timeout_s = options_.request_timeout_s};
    if (!key_.value().empty()) post.headers.push_back("Authorization: Bearer " + key_.value());

    for (int tries = 1;; ++tries) {
      auto outcome = try_once(post);
      if (auto* reply = std::get_if<ModelReply>(&outcome)) return key_.redact(std::move(*reply));
      auto& [failure, max_tries, asked_wait_s] = std::get<FailedTry>(outcome);
      if (tries >= max_tries) {
        if (tries > 1) failure.message += fmt::format(" (tried {} times)", tries);
        return failure;
      }
      if (asked_wait_s > options_.retry.max_retry_after_s) {
        return ProviderFailure{
            fmt::format("{}; it asks for a wait of {:.0f} s", failure.message, *asked_wait_s),
            true};
      }
      const double wait_s = std::max(asked_wait_s.value_or(0), backoff_s(options_.retry, tries));
      std::this_thread::sleep_for(std::chrono::duration<double>(wait_s));
    }
  }

 private:
  std::variant<ModelReply, FailedTry> try_once(const HttpRequest& post) const {
    const auto received = http_post(post);
    if (const auto* failure = std::get_if<TransportFailure>(&received)) return failed(*failure);
    const auto& response = std::get<HttpResponse>(received);
    auto content = read_chat_response(response);
    if (const auto* error = std::get_if<ChatError>(&content)) return failed(*error, response);
    return std::get<ModelReply>(std::move(content));
  }

  FailedTry failed(const TransportFailure& failure) const {
    if (failure.kind == TransportFailure::Kind::unreachable) {
      return {{failure.message, true}, options_.retry.max_connection_tries};
    }
    // A reply that was too slow or too large has been paid for, and the next would be as well.
    const bool is_transient = failure.kind == TransportFailure::Kind::interrupted;
    return {{failure.message}, is_transient ? options_.retry.max_tries : 1};
  }

  FailedTry failed(const ChatError& error, const HttpResponse& response) const {
    // Redacting comes first, or the cut could leave half a key.
    const std::string detail = one_line(key_.redact(error.detail));
    return {{error.summary + (detail.empty() ? "" : ": " + detail),
             error.kind == ChatError::Kind::fatal},
            error.kind == ChatError::Kind::transient ? options_.retry.max_tries : 1,
            retry_after_s(response, std::time(nullptr))};
  }

  std::string model_;
  ProviderOptions options_;
  std::string url_;
  ApiKey key_;
};

}  // namespace

std::unique_ptr<Provider> make_openai_compatible(const std::string& model,
                                                 const ProviderOptions& options) {
  if (const double temperature = options.generation.temperature.value_or(0);
      !std::isfinite(temperature) || temperature < 0) {
    throw UsageError("the temperature must be 0 or more");
  }
  if (options.generation.max_tokens.value_or(1) < 1) throw UsageError("the token limit must be 1 or more");
  if (!std::isfinite(options.request_timeout_s) || options.request_timeout_s <= 0) {
    throw UsageError("the request timeout must be a positive number of seconds");
  }
  return std::make_unique<OpenAiCompatible>(model, options);
}

}  // namespace warpmark
