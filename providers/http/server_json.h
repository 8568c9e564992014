#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string_view>

// Reads what a server sent, where any field may be missing or of another type. Nothing here copies
// a value, and no caller should: a copy recurses as deep as the server nested.
namespace warpmark {

// Discarded when it is not JSON. A model can end a token in the middle of a character, which should
// not cost the reply: invalid UTF-8 and lone surrogates become U+FFFD.
nlohmann::json parse_server_json(std::string_view text);

// Null, empty or nothing when absent.
const nlohmann::json& field(const nlohmann::json& object, const char* name);
std::string_view text_field(const nlohmann::json& object, const char* name);
std::span<const nlohmann::json> list_field(const nlohmann::json& object, const char* name);
std::optional<std::int64_t> count_field(const nlohmann::json& object, const char* name);

}  // namespace warpmark
