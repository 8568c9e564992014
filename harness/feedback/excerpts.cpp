#include "harness/feedback/excerpts.h"

#include <fmt/format.h>

#include <algorithm>

namespace warpmark {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::string_view first_lines(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  std::size_t end = max_bytes;
  if (const std::size_t newline = text.substr(0, end).rfind('\n'); newline != text.npos) {
    return text.substr(0, newline + 1);
  }
  while (end > 0 && continues_character(text[end])) --end;
  return text.substr(0, end);
}

std::string_view last_lines(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  std::size_t start = text.size() - max_bytes;
  if (const std::size_t newline = text.find('\n', start - 1); newline < text.size() - 1) {
    return text.substr(newline + 1);
  }
  while (start < text.size() && continues_character(text[start])) ++start;
  return text.substr(start);
}

std::string fenced(std::string_view text, std::string_view language) {
  std::size_t longest_run = 2;
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
  }
  return fmt::format("{0}{1}\n{2}{3}{0}\n", std::string(longest_run + 1, '`'), language, text,
                     text.ends_with('\n') ? "" : "\n");
}

}  // namespace warpmark
