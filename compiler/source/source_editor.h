#pragma once

#include <map>
#include <string>
#include <string_view>

#include "compiler/source/tokens.h"

namespace warpmark {

// Edits a copy of the source token by token, never adding or removing a line.
class SourceEditor {
 public:
  explicit SourceEditor(std::string_view source) : source_(source), text_(source) {}

  void erase(const Tokens& tokens, std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end && i < tokens.size(); ++i) {
      const std::size_t offset = offset_of(tokens[i]);
      for (std::size_t at = offset; at < offset + tokens[i].size(); ++at) {
        if (text_[at] != '\n') text_[at] = ' ';
      }
    }
  }
  void erase(const Tokens& directive) { erase(directive, 0, directive.size()); }
  bool is_erased(std::string_view token) const { return text_[offset_of(token)] == ' '; }

  // `text` has no newline.
  void insert_before(std::string_view token, const std::string& text) {
    insertions_[offset_of(token)] += text;
  }
  void insert_after(std::string_view token, const std::string& text) {
    insertions_[offset_of(token) + token.size()] += text;
  }

  std::string result() const {
    std::string edited;
    std::size_t copied = 0;
    for (const auto& [offset, text] : insertions_) {
      edited.append(text_, copied, offset - copied).append(text);
      copied = offset;
    }
    return edited.append(text_, copied);
  }

 private:
  std::size_t offset_of(std::string_view token) const { return token.data() - source_.data(); }

  std::string_view source_;
  std::string text_;
  std::map<std::size_t, std::string> insertions_;
};

// Erases `#pragma` lines in code that has been erased, where `unroll` would have no loop.
inline void erase_orphaned_pragmas(const Tokens& code, const std::vector<Tokens>& directives,
                                   SourceEditor& editor) {
  std::size_t next = 0;
  for (const Tokens& directive : directives) {
    while (next < code.size() && code[next].data() < directive[0].data()) ++next;
    if (directive[1] == "pragma" && directive[2] != "pack" && next < code.size() &&
        editor.is_erased(code[next])) {
      editor.erase(directive);
    }
  }
}

}  // namespace warpmark
