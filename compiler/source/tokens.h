#pragma once

// Cuts CUDA C++ into tokens without running the preprocessor. Each token is a view of the source,
// so an edit can keep every line where the author put it.

#include <cstddef>
#include <string_view>
#include <vector>

namespace warpmark {

struct Token {
  // Points into the source.
  std::string_view text;
  bool is_identifier = false;
  // For a bracket, the index of the one that matches it; its own index if none does.
  std::size_t partner = 0;
};

// Punctuation comes a character at a time, except for `::`, `->` and `...`.
class Tokens {
 public:
  Tokens() = default;
  explicit Tokens(std::vector<Token> tokens);

  std::size_t size() const { return tokens_.size(); }
  // Empty outside the list, so that callers can look ahead and behind freely.
  std::string_view operator[](std::size_t index) const {
    return index < size() ? tokens_[index].text : std::string_view();
  }
  bool is_identifier(std::size_t index) const {
    return index < size() && tokens_[index].is_identifier;
  }
  // Whether `<<<` or `>>>` starts at `index`, given one of its characters.
  bool is_triple(std::size_t index, std::string_view bracket) const {
    return (*this)[index] == bracket && (*this)[index + 1] == bracket &&
           (*this)[index + 2] == bracket;
  }
  // The other end of the bracket at `index`, or `index` itself for any other token.
  std::size_t partner(std::size_t index) const {
    return index < size() ? tokens_[index].partner : index;
  }
  // The index after the token at `index`, or after the whole group if it opens one.
  std::size_t after(std::size_t index) const {
    return (partner(index) > index ? partner(index) : index) + 1;
  }

 private:
  std::vector<Token> tokens_;
};

struct LexedSource {
  // Everything outside preprocessor directives.
  Tokens code;
  // One list for each directive, starting with `#`.
  std::vector<Tokens> directives;
};

// Accepts any bytes: judging the text is the compilers' job.
LexedSource lex(std::string_view source);

}  // namespace warpmark
