#pragma once

#include <string_view>

namespace warpmark::emulator {

// Cuts PTX into words, quoted strings and single punctuation marks. An opcode with its modifiers
// is one word, and so is `%tid.x`; a directive ends at the next dot. Copies are cheap bookmarks.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  // Empty at the end of the text.
  std::string_view peek() const { return token_; }
  // Stops at the end of the text, so no loop over tokens can run for ever.
  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

bool is_name(std::string_view token);
bool is_number(std::string_view token);

}  // namespace warpmark::emulator
