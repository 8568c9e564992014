#include "results/records/prices.h"

#include <algorithm>

#include "core/support/json.h"

namespace warpmark {

double Prices::cost(std::int64_t prompt_tokens, std::int64_t completion_tokens,
                    std::int64_t cached_tokens, std::int64_t cache_write_tokens) const {
  const std::int64_t read = std::min(cached_tokens, prompt_tokens);
  const std::int64_t written = std::min(cache_write_tokens, prompt_tokens - read);
  return (static_cast<double>(prompt_tokens - read - written) * input +
          static_cast<double>(read) * cached_input.value_or(input) +
          static_cast<double>(written) * cache_write.value_or(1.25 * input) +
          static_cast<double>(completion_tokens) * output) /
         1e6;
}

void to_json(Json& json, const Prices& prices) {
  json = {{"input", prices.input},
          {"output", prices.output},
          {"cached_input", or_null(prices.cached_input)}};
  if (prices.cache_write) json["cache_write"] = *prices.cache_write;
}

void from_json(const Json& json, Prices& prices) {
  prices = {json.at("input"), json.at("output"), optional_field<double>(json, "cached_input"),
            optional_field<double>(json, "cache_write")};
}

}  // namespace warpmark
