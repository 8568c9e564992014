#include "core/problem/python_files.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "core/support/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using Lines = std::span<const std::string>;

bool holds_python_level(const fs::path& folder) {
  std::error_code ignored;
  for (const auto& level : fs::directory_iterator(folder, ignored)) {
    if (!level_of_folder(level.path())) continue;
    for (const auto& file : fs::directory_iterator(level, ignored)) {
      const std::string name = file.path().filename();
      if (name.ends_with(".py") && parse_integer(split(name, '_').front())) return true;
    }
  }
  return false;
}

bool starts_with_word(std::string_view text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  const auto next = static_cast<unsigned char>(text.size() > word.size() ? text[word.size()] : ' ');
  return std::isalnum(next) == 0 && next != '_';
}

bool opens_definition(std::string_view line, std::string_view keyword, std::string_view name) {
  return starts_with_word(line, keyword) &&
         starts_with_word(trim(line.substr(keyword.size())), name);
}

// The lines after the header of a class or function, which may take several.
Lines body_of(Lines lines) {
  const auto last = std::ranges::find_if(
      lines, [](const std::string& line) { return trim(split(line, '#').front()).ends_with(':'); });
  return last == lines.end() ? Lines() : Lines(last + 1, lines.end());
}

Lines from_first_statement(Lines lines) {
  const auto is_statement = [](const std::string& line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  };
  return {std::ranges::find_if(lines, is_statement), lines.end()};
}

std::string docstring_sentence(Lines body) {
  body = from_first_statement(body);
  if (body.empty()) return "";
  std::string_view line = trim(body.front());
  if (line.starts_with('r')) line.remove_prefix(1);
  if (!line.starts_with(R"(""")") && !line.starts_with("'''")) return "";
  const std::string_view quotes = line.substr(0, 3);
  std::string paragraph;
  for (std::size_t i = 0; i < body.size(); ++i) {
    line = i == 0 ? line.substr(3) : body[i];
    const std::size_t end = line.find(quotes);
    const std::string_view text = trim(line.substr(0, end));
    const bool lists_parameters = text.starts_with(':') || text == "Args:" || text == "Parameters:";
    if (lists_parameters || (text.empty() && !paragraph.empty())) break;
    if (!text.empty()) paragraph += std::string(text) + " ";
    if (end != line.npos) break;
  }
  const std::size_t stop = paragraph.find(". ");
  return std::string(trim(paragraph.substr(0, stop == paragraph.npos ? stop : stop + 1)));
}

}  // namespace

std::optional<int> level_of_folder(const fs::path& folder) {
  const std::string name = folder.filename();
  const auto level = name.starts_with("level") ? parse_integer(name.substr(5)) : std::nullopt;
  return level ? std::optional(static_cast<int>(*level)) : std::nullopt;
}

std::optional<fs::path> find_python_levels(const fs::path& folder) {
  for (const fs::path& candidate : {folder, folder / "KernelBench"}) {
    if (holds_python_level(candidate)) return candidate;
  }
  return std::nullopt;
}

bool defines_python_name(std::string_view source, std::string_view name) {
  return std::ranges::any_of(split(source, '\n'), [&](std::string_view line) {
    return opens_definition(line, "class", name) || opens_definition(line, "def", name) ||
           (line.starts_with(name) && trim(line.substr(name.size())).starts_with('='));
  });
}

std::string python_description(std::string_view source) {
  const std::vector<std::string> lines = split(source, '\n');
  const auto model = std::ranges::find_if(
      lines, [](const std::string& line) { return opens_definition(line, "class", "Model"); });
  const Lines body = from_first_statement(body_of({model, lines.end()}));
  std::string sentence = docstring_sentence(body);
  if (sentence.empty() && !body.empty() && opens_definition(trim(body[0]), "def", "__init__")) {
    sentence = docstring_sentence(body_of(body));
  }
  return sentence.empty() ? docstring_sentence(lines) : sentence;
}

}  // namespace warpmark
