#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>

namespace warpmark {

// In the user's currency, for a million tokens.
struct Prices {
  double input = 0;
  // Reasoning is billed as output.
  double output = 0;
  // For prompt tokens that the server had cached; `input` if not given.
  std::optional<double> cached_input;

  // For those that it puts into its cache. If not given, a quarter more than `input`, which is what
  // OpenAI and Anthropic ask.
  std::optional<double> cache_write;

  // The last two counts are among `prompt_tokens`.
  double cost(std::int64_t prompt_tokens, std::int64_t completion_tokens,
              std::int64_t cached_tokens = 0, std::int64_t cache_write_tokens = 0) const;

  bool operator==(const Prices&) const = default;
};

void to_json(nlohmann::json& json, const Prices& prices);
void from_json(const nlohmann::json& json, Prices& prices);

}  // namespace warpmark
