#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/json.h"
#include "providers/http/server_error.h"

namespace warpmark {

// What to do when a model refuses one field of a request.
struct Fallback {
  // For ModelReply::dropped_options.
  std::string option;
  // A JSON pointer. The fallback applies only while the request has this field.
  std::string field;
  // In lower case. A refusal of the field mentions one of them.
  std::vector<std::string_view> names;
  // Puts something in the field's place and says what, or returns nothing if the refusal is of
  // another kind. Without it, the field is dropped.
  std::function<std::optional<std::string>(Json& body, std::string_view refusal)> replace;
};

// A model's requests, less the prompt. Which model takes which option changes by the month, so
// the server's refusals decide, and no list of models does.
struct RequestTemplate {
  Json body = Json::object();
  // In order of preference. Each is used at most once.
  std::vector<Fallback> fallbacks;
  std::vector<std::string> dropped_options;

  template <class Value>
  void set(const std::string& field, const std::optional<Value>& value) {
    if (value) body[Json::json_pointer(field)] = *value;
  }

  // Whether `error` is about one of the fields that have a fallback.
  bool is_blamed_by(const ServerError& error) const;

  // Changes the body to suit the server, and says how. Nothing if no fallback applies, as when it
  // is the value that is wrong: that is for the user to mend.
  std::optional<std::string> adapt_to(const ServerError& error);
};

// For a model that takes a number of tokens where the user gave an effort. Nothing for a word that
// is not a known effort.
std::optional<std::int64_t> budget_tokens_for(std::string_view effort);

}  // namespace warpmark
