#include "core/generation.h"

#include "core/json.h"

namespace warpmark {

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
