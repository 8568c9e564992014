#include "harness/arguments/toml_file.h"

// toml++ 3.3 tells the optimiser that a table's header starts with a name, which "[=" makes false.
// Without the assumption it reports a syntax error.
#define TOML_MAX_NESTED_VALUES 32
#include <toml++/impl/preprocessor.h>
#undef TOML_ASSERT_ASSUME
#define TOML_ASSERT_ASSUME(condition) static_assert(true)

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "core/support/files.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "harness/arguments/keys.h"

namespace warpmark {
namespace {

constexpr int max_depth = TOML_MAX_NESTED_VALUES;
// toml++ recurses once for each part of a dotted key, with no limit of its own.
constexpr int max_dots_in_a_line = 500;

// A file is shared and committed, and its values are stored with the run.
void refuse_api_key(std::string_view key, const std::string& place) {
  const std::string letters = replace_all(key_spelling(trim(key)), "_", "");
  if (!letters.ends_with("apikey")) return;
  throw UsageError(place +
                   ": an API key does not belong in this file; put it in the environment or a "
                   ".env file, and name it with api_key_variable if its name is not the usual one");
}

void read_scalar(const toml::node& node, TomlValue& value) {
  using enum TomlValue::Type;
  if (const auto* text = node.as_string()) {
    value.type = string;
    value.text = text->get();
  } else if (const auto* whole = node.as_integer()) {
    value.type = integer;
    value.text = std::to_string(whole->get());
  } else if (const auto* number = node.as_floating_point()) {
    value.type = real;
    value.text = fmt::format("{}", number->get());
  } else if (const auto* truth = node.as_boolean()) {
    value.type = boolean;
    value.text = truth->get() ? "true" : "false";
  } else {
    std::ostringstream written;
    written << toml::node_view(node);
    value.type = date;
    value.text = written.str();
  }
}

TomlValue convert(const toml::node& node, std::string_view key, toml::source_position at,
                  const std::string& file, int depth) {
  TomlValue value{.key = std::string(key),
                  .position = {at.line, at.column},
                  .place = fmt::format("{}:{}", file, at.line)};
  if (depth > max_depth) throw UsageError(value.place + ": this is nested too deeply");
  refuse_api_key(key, value.place);
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, child] : *table) {
      value.children.push_back(convert(child, name.str(), child.source().begin, file, depth + 1));
    }
    std::ranges::stable_sort(value.children, {}, &TomlValue::position);
  } else if (const toml::array* list = node.as_array()) {
    value.type = TomlValue::Type::list;
    for (const toml::node& item : *list) {
      value.children.push_back(convert(item, key, item.source().begin, file, depth + 1));
    }
  } else {
    read_scalar(node, value);
  }
  return value;
}

std::string likely_cause(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
  if (has("\u00A0")) return " (it has a no-break space)";
  if (has("\u201C") || has("\u2018")) return " (it has curly quotes)";
  if (has("=") && !has("\"") && !has("'")) return " (text needs \"quotes\")";
  return "";
}

toml::table parse(const std::string& text, const std::string& file) {
  const std::vector<std::string> lines = split(text, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (std::ranges::count(lines[i], '.') <= max_dots_in_a_line) continue;
    throw UsageError(fmt::format("{}:{}: this line is too long or nested too deeply", file, i + 1));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    const std::string place = fmt::format("{}:{}", file, line);
    // The description quotes what it could not read.
    refuse_api_key(split(lines[line - 1], '=').front(), place);
    throw UsageError(fmt::format("{}: this is not TOML{}: {}", place, likely_cause(lines[line - 1]),
                                 truncate_text(first_line(error.description()), 200)));
  }
}

}  // namespace

std::string TomlValue::type_name() const {
  constexpr std::array names{"a table",  "a list",        "a string", "a number",
                             "a number", "true or false", "a date"};
  return names.at(static_cast<std::size_t>(type));
}

std::string TomlValue::origin() const { return place + ": " + truncate_text(first_line(key), 80); }

Json TomlValue::to_json() const {
  if (is(Type::string) || is(Type::date)) return text;
  if (is(Type::table) || is(Type::list)) {
    Json json = is(Type::table) ? Json::object() : Json::array();
    for (const TomlValue& child : children) {
      (is(Type::table) ? json[child.key] : json.emplace_back()) = child.to_json();
    }
    return json;
  }
  const Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) throw UsageError(fmt::format("JSON has no number '{}'", text));
  return is(Type::real) ? Json(json.get<double>()) : json;
}

TomlValue read_toml_file(const std::filesystem::path& path) {
  TomlValue root = convert(parse(read_user_text(path), path), "", {1, 1}, path, 0);
  if (root.children.empty()) throw UsageError(path.string() + " is empty: it sets no key");
  return root;
}

}  // namespace warpmark
