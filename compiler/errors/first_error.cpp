#include "compiler/errors/first_error.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "core/support/text.h"

namespace warpmark {

std::vector<std::string> FirstError::quotations(std::size_t start) const {
  std::vector<std::string> found;
  for (std::size_t open = text.find_first_of("'\"", start); open != std::string::npos;) {
    const std::size_t close = text.find(text[open], open + 1);
    if (close == std::string::npos) break;
    found.push_back(text.substr(open + 1, close - open - 1));
    open = text.find_first_of("'\"", close + 1);
  }
  return found;
}

FirstError first_error(std::string_view log) {
  for (const std::string& line : split(log, '\n')) {
    // "FILE:LINE:COLUMN: error: ..." or "FILE(LINE): catastrophic error: ..."
    const std::size_t place_end = line.find(": ");
    if (place_end == std::string::npos || line.starts_with(' ')) continue;
    const std::string text = line.substr(place_end + 2);
    const std::string kind = text.substr(0, text.find(':'));
    if (!kind.starts_with("error") && !kind.ends_with(" error")) continue;
    const std::string place = line.substr(0, place_end);
    const std::size_t file_end = place.ends_with(')') ? place.rfind('(') : place.find(':');
    if (file_end == std::string::npos) return {.text = text};
    const std::string numbers = place.substr(file_end + 1);
    return {std::filesystem::path(place.substr(0, file_end)).filename(),
            parse_integer(numbers.substr(0, numbers.find_first_of(":)"))).value_or(0), text};
  }
  return {};
}

std::pair<std::size_t, std::size_t> tokens_on_line(const Outline& outline, std::int64_t line) {
  const Tokens& code = outline.code();
  const char* counted = outline.source().data();
  std::int64_t current = 1;
  std::size_t begin = 0;
  std::size_t end = 0;
  for (; end < code.size(); ++end) {
    const char* start = &code[end].front();
    current += std::count(counted, start, '\n');
    counted = start;
    if (current > line) break;
    if (current < line) begin = end + 1;
  }
  return {begin, end};
}

FirstError at_macro_use(FirstError error, const Outline& outline) {
  const auto directive = std::ranges::partition_point(outline.directives(), [&](const Tokens& one) {
    return outline.line_of(one[one.size() - 1]) < error.line;
  });
  if (directive == outline.directives().end() || (*directive)[1] != "define" ||
      outline.line_of((*directive)[0]) > error.line) {
    return error;
  }
  const Tokens& code = outline.code();
  const auto indices = std::views::iota(std::size_t{0}, code.size());
  const auto use = std::ranges::partition_point(indices, [&](std::size_t last) {
    return !outline.words(code, 0, last + 1).contains((*directive)[2]);
  });
  if (use != indices.end()) error.line = outline.line_of(code[*use]);
  return error;
}

}  // namespace warpmark
