#include "emulator/ptx/lexer.h"

#include <fmt/format.h>

#include <algorithm>

#include "emulator/ptx/stop.h"

namespace warpmark::emulator {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}

bool ends_at_decimal_exponent(std::string_view word) {
  return (word.ends_with('e') || word.ends_with('E')) &&
         word.find_first_not_of("0123456789.") == word.size() - 1 && is_digit(word.front());
}

std::size_t word_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size()) {
    const char c = text[length];
    if (text.substr(length).starts_with("::")) {
      length += 2;
    } else if (starts_name(c) || is_digit(c) || (c == '.' && text.front() != '.') ||
               ((c == '-' || c == '+') && ends_at_decimal_exponent(text.substr(0, length)))) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

std::size_t token_length(std::string_view text) {
  if (text.empty()) return 0;
  const char first = text.front();
  if (first == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  return starts_name(first) || is_digit(first) || first == '.' ? word_length(text) : 1;
}

}  // namespace

bool is_name(std::string_view token) { return !token.empty() && starts_name(token.front()); }
bool is_number(std::string_view token) { return !token.empty() && is_digit(token.front()); }

Lexer::Lexer(std::string_view text) : rest_(text) { advance(); }

std::string_view Lexer::next() {
  if (token_.empty()) fail("more text");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("'{}'", token));
}

void Lexer::fail(std::string_view expected) const {
  const std::string found = token_.empty() ? "the end" : fmt::format("'{}'", token_.substr(0, 60));
  stop_unsupported(
      fmt::format("cannot read line {} of the PTX: expected {}, found {}", line_, expected, found));
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    std::size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = std::min(rest_.find("*/", 2), rest_.size() - 2) + 2;
    } else if (static_cast<unsigned char>(rest_.front()) > ' ') {
      return;
    }
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

void Lexer::advance() {
  skip_blanks();
  token_ = rest_.substr(0, token_length(rest_));
  rest_.remove_prefix(token_.size());
}

}  // namespace warpmark::emulator
