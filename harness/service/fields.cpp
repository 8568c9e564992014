#include "harness/service/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.h"

namespace warpmark::service {
namespace {

constexpr std::size_t max_name_bytes = 200;

}  // namespace

Fields::Fields(const Json& object) : object_(object) {
  if (!object.is_object()) throw UsageError("it must be a JSON object");
}

const Json* Fields::find(const std::string& name) {
  known_.push_back(name);
  const auto field = object_.find(name);
  return field == object_.end() || field->is_null() ? nullptr : &*field;
}

const Json& Fields::require(const std::string& name) {
  if (const Json* value = find(name)) return *value;
  throw UsageError(fmt::format("the field '{}' is required", name));
}

void Fields::refuse_others() const {
  for (const auto& field : object_.items()) {
    if (std::ranges::count(known_, field.key()) > 0) continue;
    const std::string shown = truncate_text(field.key(), max_name_bytes);
    throw UsageError(
        fmt::format("unknown field '{}'; the nearest is '{}'", shown, nearest_name(shown, known_)));
  }
}

std::string as_text(const Json& value) {
  if (!value.is_string()) throw UsageError("it must be a string");
  return value;
}

std::string as_name(const Json& value) {
  std::string name = as_text(value);
  const bool has_control = std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
  if (name.empty() || name.size() > max_name_bytes || has_control) {
    throw UsageError(
        fmt::format("it must have 1 to {} bytes, and no control character", max_name_bytes));
  }
  return name;
}

bool as_boolean(const Json& value) {
  if (!value.is_boolean()) throw UsageError("it must be true or false");
  return value;
}

std::uint64_t as_whole_number(const Json& value) {
  if (!value.is_number_integer() || (!value.is_number_unsigned() && value < 0)) {
    throw UsageError("it must be a whole number from 0 to 2^64 - 1");
  }
  return value;
}

}  // namespace warpmark::service
