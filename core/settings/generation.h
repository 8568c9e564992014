#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace warpmark {

// The options that shape a model's replies. What is left out takes the server's default.
struct GenerationOptions {
  std::optional<double> temperature;
  // Reasoning included.
  std::optional<std::int64_t> max_tokens;
  std::optional<double> top_p;
  // In the provider's own words: "low", "high" and so on.
  std::optional<std::string> reasoning_effort;
  // For models that take a number of tokens in place of an effort.
  std::optional<std::int64_t> reasoning_budget_tokens;
  // A JSON object that is merged into each request's body.
  std::optional<std::string> extra_body;

  bool operator==(const GenerationOptions&) const = default;
};

// NAME, if `value` is the text "${NAME}".
std::optional<std::string> variable_named_by(const nlohmann::json& value);

// With `stand_in` for each text in a field that is named as secrets are. With `keeps_names`, one
// that only names a variable stays.
nlohmann::json without_secrets(nlohmann::json body, bool keeps_names = true,
                               const std::string& stand_in = "[redacted]");

// Only what is set is written.
void to_json(nlohmann::json& json, const GenerationOptions& options);
void from_json(const nlohmann::json& json, GenerationOptions& options);

}  // namespace warpmark
