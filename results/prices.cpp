#include "results/prices.h"

#include "core/json.h"

namespace warpmark {

void to_json(Json& json, const Prices& prices) {
  json = {{"input", prices.input},
          {"output", prices.output},
          {"cached_input", or_null(prices.cached_input)}};
}

void from_json(const Json& json, Prices& prices) {
  prices = {json.at("input"), json.at("output"), optional_field<double>(json, "cached_input")};
}

}  // namespace warpmark
