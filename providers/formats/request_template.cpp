#include "providers/formats/request_template.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/support/lists.h"
#include "core/support/text.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

// Empty for an error that is not about the request's form.
std::string refusal_in(const ServerError& error) {
  if (error.status != 400 && error.status != 422) return "";
  return to_lower(error.parameter + ": " + error.detail);
}

bool applies(const Fallback& fallback, const Json& body, std::string_view refusal) {
  return body.contains(Json::json_pointer(fallback.field)) &&
         std::ranges::any_of(fallback.names, [&](auto name) { return mentions(refusal, {name}); });
}

bool is_about_the_value(std::string_view refusal) {
  return mentions(refusal, {"supported values", "supported levels", "invalid value",
                            "must be one of", "input should be", "range", "between ",
                            "above maximum", "below minimum", "too large", "is invalid"});
}

// Objects that this leaves empty go too: a server that refuses the field may refuse them.
void erase_field(Json& body, Json::json_pointer field) {
  do {
    body.at(field.parent_pointer()).erase(field.back());
    field.pop_back();
  } while (!field.empty() && body.at(field).empty());
}

}  // namespace

bool RequestTemplate::is_blamed_by(const ServerError& error) const {
  const std::string refusal = refusal_in(error);
  return std::ranges::any_of(fallbacks, [&](auto& it) { return applies(it, body, refusal); });
}

std::optional<std::string> RequestTemplate::adapt_to(const ServerError& error) {
  const std::string refusal = refusal_in(error);
  if (is_about_the_value(refusal)) return std::nullopt;
  for (auto fallback = fallbacks.begin(); fallback != fallbacks.end(); ++fallback) {
    if (!applies(*fallback, body, refusal)) continue;
    std::string change = "going on without it";
    if (!fallback->replace) {
      erase_field(body, Json::json_pointer(fallback->field));
    } else if (const auto replacement = fallback->replace(body, refusal)) {
      change = "sending " + *replacement + " instead";
    } else {
      continue;
    }
    const std::string option = fallback->option;
    fallbacks.erase(fallback);
    if (std::ranges::count(dropped_options, option) == 0) dropped_options.push_back(option);
    return fmt::format("refuses {}; {}", option, change);
  }
  return std::nullopt;
}

std::optional<std::int64_t> budget_tokens_for(std::string_view effort) {
  if (effort == "minimal") return 1024;
  if (effort == "low") return 4096;
  if (effort == "medium") return 8192;
  if (effort == "high") return 16'384;
  if (is_one_of(effort, {"xhigh", "max"})) return 24'576;
  return std::nullopt;
}

}  // namespace warpmark
