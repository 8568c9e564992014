#include "compiler/source/tokens.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>

#include "core/support/text.h"

namespace warpmark {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_identifier_character(char c) { return is_word_character(c) || c == '$'; }

std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

// Blanks, comments and line splices. A newline is left to the caller, as it ends a directive.
std::size_t gap_length(std::string_view text) {
  if (text.starts_with("\\\n")) return 2;
  if (text.starts_with("\\\r\n")) return 3;
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("//")) {
    std::size_t end = text.find('\n');
    while (end != std::string_view::npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
    return std::min(end, text.size());
  }
  return text[0] != '\n' && std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

// An unclosed literal ends with its line, as the apostrophe in `#error don't` must.
std::size_t quoted_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '\n') {
    if (text[at] == text[0]) return at + 1;
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at, text.size());
}

std::size_t raw_string_length(std::string_view text) {
  constexpr std::size_t longest_opening = 19;
  const std::size_t open = text.substr(0, longest_opening).find('(');
  if (open == std::string_view::npos) return 1;
  return length_through(text, ")" + std::string(text.substr(2, open - 2)) + "\"", open);
}

Token next_token(std::string_view text) {
  if (text.starts_with("R\"")) return {text.substr(0, raw_string_length(text))};
  if (text[0] == '"' || text[0] == '\'') return {text.substr(0, quoted_length(text))};
  if (is_identifier_character(text[0])) {
    const bool is_number = is_digit(text[0]);
    const auto end = std::ranges::find_if_not(text, [&](char c) {
      return is_identifier_character(c) || (is_number && (c == '.' || c == '\''));
    });
    return {text.substr(0, end - text.begin()), !is_number};
  }
  for (const std::string_view punctuation : {"::", "->", "..."}) {
    if (text.starts_with(punctuation)) return {text.substr(0, punctuation.size())};
  }
  return {text.substr(0, 1)};
}

}  // namespace

Tokens::Tokens(std::vector<Token> tokens) : tokens_(std::move(tokens)) {
  constexpr std::string_view openers = "([{";
  constexpr std::string_view closers = ")]}";
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    tokens_[i].partner = i;
    const char c = tokens_[i].text[0];
    if (openers.find(c) != std::string_view::npos) {
      open.push_back(i);
    } else if (const std::size_t kind = closers.find(c); kind != std::string_view::npos) {
      if (open.empty() || tokens_[open.back()].text[0] != openers[kind]) continue;
      tokens_[i].partner = open.back();
      tokens_[open.back()].partner = i;
      open.pop_back();
    }
  }
}

LexedSource lex(std::string_view source) {
  LexedSource lexed;
  std::vector<Token> code;
  std::vector<Token> directive;
  const auto end_directive = [&] {
    if (!directive.empty()) lexed.directives.emplace_back(std::exchange(directive, {}));
  };
  bool at_line_start = true;
  while (!source.empty()) {
    if (source[0] == '\n') {
      end_directive();
      at_line_start = true;
      source.remove_prefix(1);
    } else if (const std::size_t gap = gap_length(source); gap > 0) {
      source.remove_prefix(gap);
    } else {
      const Token token = next_token(source);
      const bool in_directive = !directive.empty() || (at_line_start && token.text == "#");
      (in_directive ? directive : code).push_back(token);
      at_line_start = false;
      source.remove_prefix(token.text.size());
    }
  }
  end_directive();
  lexed.code = Tokens(std::move(code));
  return lexed;
}

}  // namespace warpmark
