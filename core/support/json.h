#pragma once

// nlohmann's JSON, with the few helpers that every folder needs. It is slow to compile, so other
// headers declare their conversions and include only json_fwd.hpp.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "core/support/enum_names.h"

// Unlike NLOHMANN_JSON_SERIALIZE_ENUM, this refuses a name that it does not know.
template <warpmark::NamedEnum Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(nlohmann::json& json, Enum value) { json = warpmark::name_of(value); }
  static void from_json(const nlohmann::json& json, Enum& value) {
    value = warpmark::parse_enum<Enum>(json.get<std::string>());
  }
};

namespace warpmark {

using Json = nlohmann::json;

// Replies and compiler logs may hold invalid UTF-8, on which a plain dump() throws.
inline std::string dump_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

// Nothing for a field that is missing or null.
template <class Value>
std::optional<Value> optional_field(const Json& json, const char* key) {
  const auto field = json.find(key);
  if (field == json.end() || field->is_null()) return std::nullopt;
  return field->template get<Value>();
}

}  // namespace warpmark

// Defines, out of line, the to_json and from_json that a header declares. A missing field keeps
// its default, so records stored before the field existed still load.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WARPMARK_DEFINE_JSON(Type, ...)                                                     \
  void to_json(nlohmann::json& nlohmann_json_j, const Type& nlohmann_json_t) {              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                \
  }                                                                                         \
  void from_json(const nlohmann::json& nlohmann_json_j, Type& nlohmann_json_t) {            \
    const Type nlohmann_json_default_obj{};                                                 \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM_WITH_DEFAULT, __VA_ARGS__)) \
  }
// NOLINTEND(bugprone-macro-parentheses)
