#include "results/python_data.h"

#include <fmt/format.h>

#include "core/files.h"
#include "core/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Copying and printing a value recurse.
constexpr int max_json_depth = 64;

// The compiler logs of a run with many samples outgrow what read_user_text accepts.
std::string read_text_of_any_size(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) throw UsageError(fmt::format("cannot read {}: {}", path.string(), error.message()));
  return bytes > 16 << 20 ? read_file(path) : read_user_text(path);
}

std::size_t length_of_non_finite(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

std::string as_standard_json(std::string_view text, const fs::path& path) {
  std::string standard;
  standard.reserve(text.size());
  bool is_in_string = false;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const std::size_t length = is_in_string ? 0 : length_of_non_finite(text.substr(at))) {
      standard += "null";
      at += length - 1;
      continue;
    }
    const char c = standard.append(1, text[at]).back();
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      if (c == '\\') standard += text.substr(++at, 1);
    } else if (c == '}' || c == ']') {
      --depth;
    } else if ((c == '{' || c == '[') && ++depth > max_json_depth) {
      throw UsageError(fmt::format("{} is nested too deeply to hold results", path.string()));
    }
  }
  return standard;
}

Json yaml_scalar(std::string_view text) {
  text = trim(text);
  if (const std::size_t end = text.rfind('\''); text.starts_with('\'') && end > 0) {
    return replace_all(text.substr(1, end - 1), "''", "'");
  }
  text = text.starts_with('"') ? text.substr(0, text.rfind('"') + 1)
                               : trim(text.substr(0, text.find(" #")));
  if (text.empty() || text.starts_with('#') || text == "None" || text == "~") return nullptr;
  if (text.starts_with('[') || text.starts_with('{')) return std::string(text);
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return value.is_discarded() ? Json(std::string(text)) : value;
}

Json yaml_value(std::string_view text) {
  text = trim(text);
  // A tag such as !!python/tuple stands before the list on the next lines.
  if (text.starts_with("!!")) return nullptr;
  if (!text.starts_with('[') || text.find(']') == text.npos) return yaml_scalar(text);
  Json items = Json::array();
  for (const std::string& item : split(text.substr(1, text.rfind(']') - 1), ',')) {
    if (!trim(item).empty()) items.push_back(yaml_scalar(item));
  }
  return items;
}

}  // namespace

Json read_python_json(const fs::path& path, const Json::parser_callback_t& on_event) {
  const std::string text = as_standard_json(read_text_of_any_size(path), path);
  if (trim(text).empty()) throw UsageError(fmt::format("{} is empty", path.string()));
  try {
    return Json::parse(text, on_event);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    const std::string_view cause = error.what();
    throw UsageError(
        fmt::format("{} is {}: {}", path.string(),
                    syntax != nullptr && syntax->byte > text.size() ? "cut short" : "not JSON",
                    truncate_text(first_line(cause.substr(cause.find("] ") + 2)), 160)));
  }
}

Json read_flat_yaml(const fs::path& path) {
  Json object = Json::object();
  Json* last = nullptr;
  int number = 0;
  for (const std::string& line : split(read_user_text(path), '\n')) {
    ++number;
    const std::string_view text = trim(line);
    if (text.empty() || text.starts_with('#') || text == "---" || text == "...") continue;
    const std::size_t colon = (line + ' ').find(": ");
    if (last != nullptr && text.starts_with("- ")) {
      if (last->is_null() || last->is_array()) last->push_back(yaml_scalar(text.substr(2)));
    } else if (last != nullptr && line.starts_with(' ')) {
      continue;
    } else if (colon != std::string::npos && !line.starts_with(' ') && !line.starts_with('{')) {
      const Json key = yaml_scalar(line.substr(0, colon));
      last = &object[key.is_string() ? key.get<std::string>() : dump_json(key)];
      *last = yaml_value(line.substr(colon + 1));
    } else {
      throw UsageError(fmt::format("{}, line {}: expected `key: value`, as KernelBench writes it",
                                   path.string(), number));
    }
  }
  return object;
}

// JSON's scalars and lists are YAML too.
std::string to_flat_yaml(const Json& object) {
  std::string text;
  for (const auto& item : object.items()) {
    text += fmt::format("{}: {}\n", item.key(), dump_json(item.value()));
  }
  return text;
}

}  // namespace warpmark
