#include "results/python_data.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "core/files.h"
#include "core/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Copying and printing a value recurse.
constexpr int max_json_depth = 64;

// The compilers' logs make the results of a run with many samples large.
constexpr std::size_t max_json_bytes = std::size_t{8} << 30;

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

Json as_json(const YAML::Node& scalar) {
  if (!scalar.IsScalar()) return nullptr;
  const std::string& text = scalar.Scalar();
  const bool is_quoted = scalar.Tag() == "!";
  if (!is_quoted && text == "None") return nullptr;
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return is_quoted || value.is_discarded() ? Json(text) : value;
}

}  // namespace

Json read_python_json(const fs::path& path, const Json::parser_callback_t& on_event) {
  const std::string text = as_standard_json(read_user_text(path, max_json_bytes), path);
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
  const auto refuse = [&](const YAML::Mark& place, std::string_view cause) {
    return UsageError(fmt::format("{}, line {}: {}", path.string(), place.line + 1, cause));
  };
  constexpr std::string_view form = "expected `key: value`, as KernelBench writes it";
  try {
    const YAML::Node file = YAML::Load(read_user_text(path));
    if (!file.IsMap() && !file.IsNull()) throw refuse(file.Mark(), form);
    Json object = Json::object();
    for (const auto& entry : file) {
      Json& value = object[entry.first.Scalar()] = as_json(entry.second);
      if (!entry.second.IsSequence()) continue;
      value = Json::array();
      for (const YAML::Node& item : entry.second) value.push_back(as_json(item));
    }
    return object;
  } catch (const YAML::Exception& error) {
    throw refuse(error.mark, fmt::format("{} ({})", form, error.msg));
  }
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
