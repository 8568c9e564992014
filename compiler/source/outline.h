#pragma once

// The declarations and directives of a source file, found from its tokens alone. That is enough to
// split it into a host half and a device half, and costs far less than a compiler's parse.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/declaration.h"
#include "compiler/source/tokens.h"

namespace warpmark {

using Words = std::set<std::string_view>;

// An answer's declarations at namespace scope, and its macros. Nothing is preprocessed, so both
// halves keep the answer's own text and line numbers. It points into `source`.
class Outline {
 public:
  explicit Outline(std::string_view source);

  std::string_view source() const { return source_; }
  const Tokens& code() const { return lexed_.code; }
  const std::vector<Tokens>& directives() const { return lexed_.directives; }
  const std::vector<Declaration>& declarations() const { return declarations_; }
  bool opens_namespace(std::string_view name) const { return namespaces_.contains(name); }
  // Counted from 1. `token` points into the source.
  std::int64_t line_of(std::string_view token) const;

  // The identifiers among tokens [begin, end), with those in the macros that they use.
  Words words(const Tokens& tokens, std::size_t begin, std::size_t end) const;
  Words words(const Declaration& declaration) const {
    return words(code(), declaration.begin, declaration.end);
  }
  // Those that qualify the declaration itself, such as __device__, and not a member of it.
  Words head_words(const Tokens& tokens, const Declaration& declaration) const {
    return words(tokens, declaration.begin, declaration.head_end);
  }
  // Whether `word` is `keyword`, or a macro that abbreviates it, perhaps with other specifiers.
  bool stands_for(std::string_view word, std::string_view keyword) const;
  // Every identifier in the code and the macros.
  const Words& all_words() const { return all_words_; }

 private:
  void read_macro(const Tokens& directive);
  void read_declarations();

  struct Macro {
    Words words;
    // Its body is a whole declaration, so a use of it needs no semicolon.
    bool is_complete = false;
    bool has_braces = false;
  };

  std::string_view source_;
  LexedSource lexed_;
  std::map<std::string_view, Macro> macros_;
  std::vector<Declaration> declarations_;
  Words namespaces_;
  Words all_words_;
};

// "torch/extension.h" for `#include <torch/extension.h>`; empty for any other directive.
std::string included_header(const Tokens& directive);

// The index at which a `#define`'s replacement text starts.
std::size_t macro_body_start(const Tokens& directive);

}  // namespace warpmark
