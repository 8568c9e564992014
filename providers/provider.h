#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/generation.h"

namespace warpmark {

struct ModelRequest {
  std::string problem_id;
  // 0 outside the catalog.
  int level = 0;
  int number = 0;
  // From 0.
  int sample = 0;
  std::string prompt;
};

// The finish reasons that Warpmark acts on. Any other is kept as the server spelled it.
namespace finish_reasons {
inline constexpr std::string_view stop = "stop";
inline constexpr std::string_view length = "length";
inline constexpr std::string_view content_filter = "content_filter";
inline constexpr std::string_view context_overflow = "context_overflow";
// From `dir:`. The reply's text says which file was looked for.
inline constexpr std::string_view no_file = "no_file";
}  // namespace finish_reasons

struct ModelReply {
  std::string text;
  std::string reasoning;
  std::string finish_reason;
  std::optional<std::int64_t> prompt_tokens;
  // Includes the reasoning tokens.
  std::optional<std::int64_t> completion_tokens;
  std::optional<std::int64_t> reasoning_tokens;
  // The response body as received, less the API key. Empty for `dir:`.
  std::string raw;
};

struct ProviderFailure {
  // One line.
  std::string message;
  // Every other request would fail the same way.
  bool stops_run = false;
};

using ProviderResult = std::variant<ModelReply, ProviderFailure>;

class Provider {
 public:
  virtual ~Provider() = default;

  // Blocks, retries included. Several threads may call it at once.
  virtual ProviderResult ask(const ModelRequest& request) const = 0;
};

struct RetryPolicy {
  // Both counts include the first try.
  int max_tries = 6;
  // Lower, because a server that cannot be reached is usually a mistyped URL.
  int max_connection_tries = 3;
  double first_delay_s = 0.5;
  double max_delay_s = 8;
  // A server that asks for a longer wait is out of quota in all but name.
  double max_retry_after_s = 120;
};

struct ProviderOptions {
  std::string base_url;
  GenerationOptions generation;
  // For each try. An unstreamed reasoning model is silent until it has finished.
  double request_timeout_s = 1800;
  RetryPolicy retry;
};

// `model` is PROVIDER:MODEL. Reads the API key from the environment. Throws UsageError.
std::unique_ptr<Provider> make_provider(const std::string& model, const ProviderOptions& options);

}  // namespace warpmark
