#include "providers/http/server_json.h"

#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// Far above any real count, and low enough for sums not to overflow.
constexpr std::int64_t max_count = std::int64_t{1} << 40;

// Whether `text` starts with the escape \uDxxx, whose second digit is one of `digits`.
bool starts_with_surrogate(std::string_view text, std::string_view digits) {
  return text.size() >= 6 && (text.starts_with("\\ud") || text.starts_with("\\uD")) &&
         digits.find(text[3]) != std::string_view::npos;
}

void replace_lone_surrogates(std::string& json) {
  constexpr std::string_view high = "89abAB";
  constexpr std::string_view low = "cdefCDEF";
  for (std::size_t at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    const std::string_view rest = std::string_view(json).substr(at);
    if (starts_with_surrogate(rest, high) && starts_with_surrogate(rest.substr(6), low)) {
      at += 6;
    } else if (starts_with_surrogate(rest, high) || starts_with_surrogate(rest, low)) {
      json.replace(at, 6, "\\ufffd");
    }
  }
}

}  // namespace

Json parse_server_json(std::string_view text) {
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_discarded()) return json;
  std::string mended = valid_utf8(text);
  replace_lone_surrogates(mended);
  return Json::parse(std::string_view(mended), nullptr, false);
}

const Json& field(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

std::string_view text_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

std::span<const Json> list_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  return value.is_array() ? value.get_ref<const Json::array_t&>() : std::span<const Json>();
}

std::optional<std::int64_t> count_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  if (!value.is_number_integer()) return std::nullopt;
  const auto count = value.get<std::int64_t>();
  return count < 0 || count > max_count ? std::nullopt : std::optional(count);
}

}  // namespace warpmark
