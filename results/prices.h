#pragma once

#include <algorithm>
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

  // `cached_tokens` are among `prompt_tokens`.
  double cost(std::int64_t prompt_tokens, std::int64_t completion_tokens,
              std::int64_t cached_tokens = 0) const {
    const auto cached = static_cast<double>(std::min(cached_tokens, prompt_tokens));
    return ((static_cast<double>(prompt_tokens) - cached) * input +
            cached * cached_input.value_or(input) +
            static_cast<double>(completion_tokens) * output) /
           1e6;
  }

  bool operator==(const Prices&) const = default;
};

void to_json(nlohmann::json& json, const Prices& prices);
void from_json(const nlohmann::json& json, Prices& prices);

}  // namespace warpmark
