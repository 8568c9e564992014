#include "core/settings/generation.h"

#include <regex>

#include "core/support/json.h"

namespace warpmark {

std::optional<std::string> variable_named_by(const Json& value) {
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (!text.starts_with("${") || !text.ends_with('}')) return std::nullopt;
  return text.substr(2, text.size() - 3);
}

Json without_secrets(Json body, bool keeps_names, const std::string& stand_in) {
  // Not every "key" or "token": `prompt_cache_key` and `eos_token` are none.
  static const std::regex secret_name(
      "^(key|token)$|(api|access|auth|bearer|session|private|subscription|hf|_ad)[-_]?(key|token)|"
      "secret|password|credential|authorization",
      std::regex::icase);
  if (!body.is_structured()) return body;
  for (const auto& [name, value] : body.items()) {
    const bool is_secret = value.is_string() && !value.get_ref<const std::string&>().empty() &&
                           !(keeps_names && variable_named_by(value)) &&
                           std::regex_search(name, secret_name);
    value = is_secret ? Json(stand_in) : without_secrets(std::move(value), keeps_names, stand_in);
  }
  return body;
}

void to_json(Json& json, const GenerationOptions& options) {
  json = Json::object();
  const auto write = [&](const char* key, const auto& value) {
    if (value) json[key] = *value;
  };
  write("temperature", options.temperature);
  write("max_tokens", options.max_tokens);
  write("top_p", options.top_p);
  write("reasoning_effort", options.reasoning_effort);
  write("reasoning_budget_tokens", options.reasoning_budget_tokens);
  if (options.extra_body) json["extra_body"] = Json::parse(*options.extra_body);
}

void from_json(const Json& json, GenerationOptions& options) {
  options = {
      optional_field<double>(json, "temperature"), optional_field<std::int64_t>(json, "max_tokens"),
      optional_field<double>(json, "top_p"), optional_field<std::string>(json, "reasoning_effort"),
      optional_field<std::int64_t>(json, "reasoning_budget_tokens")};
  if (json.contains("extra_body")) options.extra_body = dump_json(json.at("extra_body"));
}

}  // namespace warpmark
