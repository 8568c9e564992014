#include "providers/extract/code_scan.h"

#include <algorithm>
#include <vector>

#include "core/support/text.h"

namespace warpmark {
namespace {

// A literal that is never closed ends with its line, so a quote in prose hides little.
std::size_t literal_length(std::string_view text) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == text.front() || text[i] == '\n') return i + 1;
    if (text[i] == '\\') ++i;
  }
  return text.size();
}

// The length of the comment or literal that starts at `at`, or 0.
std::size_t hidden_length(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  const auto length_through = [&](std::string_view end) {
    const std::size_t found = rest.find(end, 2);
    return found == std::string_view::npos ? rest.size() : found + end.size();
  };
  if (rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) return length_through("*/");
  if (rest.starts_with("R\"(")) return length_through(")\"");
  // After a word, an apostrophe separates digits or belongs to prose.
  const bool follows_word = at > 0 && is_word_character(text[at - 1]);
  if (rest.starts_with('"') || (rest.starts_with('\'') && !follows_word)) {
    return literal_length(rest);
  }
  return 0;
}

// Removes and returns a word, "::", "->" or one other character; nothing at the end.
std::string_view take_token(std::string_view& code) {
  code.remove_prefix(std::min(code.find_first_not_of(" \t\r\n\f\v"), code.size()));
  std::size_t length = std::ranges::find_if_not(code, is_word_character) - code.begin();
  if (length == 0) length = code.starts_with("::") || code.starts_with("->") ? 2 : 1;
  const std::string_view token = code.substr(0, length);
  code.remove_prefix(token.size());
  return token;
}

}  // namespace

std::string blank_comments_and_literals(std::string_view text) {
  std::string code(text);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = hidden_length(text, at);
    std::fill_n(code.data() + at, length, ' ');
    at += std::max<std::size_t>(length, 1);
  }
  return code;
}

bool defines_forward(std::string_view text) {
  const std::string code = blank_comments_and_literals(text);
  std::string_view rest = code;
  // For each open parenthesis, whether it starts forward's parameters.
  std::vector<bool> open_parentheses;
  bool after_name = false;
  bool after_parameters = false;
  bool in_trailer = false;
  std::string_view previous;
  for (auto token = take_token(rest); !token.empty(); token = take_token(rest)) {
    if (token == "{" && (after_parameters || in_trailer)) return true;
    if (after_parameters && (token == "->" || token == "noexcept")) in_trailer = true;
    // The colon ends a Python signature.
    if (token == ";" || token == ":") in_trailer = false;
    after_parameters = false;
    if (token == "(") open_parentheses.push_back(after_name);
    if (token == ")" && !open_parentheses.empty()) {
      after_parameters = open_parentheses.back();
      open_parentheses.pop_back();
    }
    after_name = token == "forward" && previous != "::" && previous != "." && previous != "->";
    previous = token;
  }
  return false;
}

}  // namespace warpmark
