#include "compiler/source/outline.h"

#include <algorithm>

#include "core/support/lists.h"

namespace warpmark {

Outline::Outline(std::string_view source) : source_(source), lexed_(lex(source)) {
  for (const Tokens& directive : directives()) {
    if (directive[1] == "define") read_macro(directive);
  }
  for (std::size_t i = 0; i < code().size(); ++i) {
    if (code().is_identifier(i)) all_words_.insert(code()[i]);
  }
  read_declarations();
}

void Outline::read_macro(const Tokens& directive) {
  Macro& macro = macros_[directive[2]];
  for (std::size_t i = macro_body_start(directive); i < directive.size(); ++i) {
    if (directive.is_identifier(i)) macro.words.insert(directive[i]);
    macro.has_braces = macro.has_braces || directive[i] == "{";
  }
  macro.is_complete = is_one_of(directive[directive.size() - 1], {"}", ";"});
  all_words_.insert(macro.words.begin(), macro.words.end());
}

void Outline::read_declarations() {
  const Tokens& tokens = code();
  for (std::size_t i = 0; i < tokens.size();) {
    if (tokens[i] == "}" || tokens[i] == ";" ||
        (tokens[i] == "inline" && tokens[i + 1] == "namespace")) {
      ++i;
      continue;
    }
    if (tokens[i] == "extern" && tokens[i + 2] == "{") {
      i += 3;
      continue;
    }
    if (tokens[i] == "namespace" && tokens[i + 2] != "=") {
      for (++i; tokens.is_identifier(i) || tokens[i] == "::"; ++i) namespaces_.insert(tokens[i]);
      if (tokens[i] == "{") ++i;
      continue;
    }
    if (const auto macro = macros_.find(tokens[i]);
        macro != macros_.end() && macro->second.is_complete) {
      const std::size_t end = tokens[i + 1] == "(" ? tokens.after(i + 1) : i + 1;
      declarations_.push_back({.begin = i, .head = i, .head_end = i, .end = end});
    } else {
      declarations_.push_back(scan_declaration(tokens, i));
    }
    i = declarations_.back().end;
  }
}

std::int64_t Outline::line_of(std::string_view token) const {
  return 1 + std::count(&source_.front(), &token.front(), '\n');
}

Words Outline::words(const Tokens& tokens, std::size_t begin, std::size_t end) const {
  std::vector<std::string_view> pending;
  for (std::size_t i = begin; i < end; ++i) {
    if (tokens.is_identifier(i)) pending.push_back(tokens[i]);
  }
  Words found;
  while (!pending.empty()) {
    const std::string_view word = pending.back();
    pending.pop_back();
    if (!found.insert(word).second) continue;
    if (const auto macro = macros_.find(word); macro != macros_.end()) {
      pending.insert(pending.end(), macro->second.words.begin(), macro->second.words.end());
    }
  }
  return found;
}

bool Outline::stands_for(std::string_view word, std::string_view keyword) const {
  if (word == keyword) return true;
  const auto macro = macros_.find(word);
  return macro != macros_.end() && !macro->second.has_braces && !macro->second.is_complete &&
         macro->second.words.contains(keyword);
}

std::string included_header(const Tokens& directive) {
  if (directive[1] != "include") return {};
  std::string header;
  for (std::size_t i = 2; i < directive.size(); ++i) header += directive[i];
  return header.size() > 2 ? header.substr(1, header.size() - 2) : std::string();
}

std::size_t macro_body_start(const Tokens& directive) {
  const bool takes_arguments =
      directive[3] == "(" && directive[3].data() == directive[2].data() + directive[2].size();
  return takes_arguments ? directive.after(3) : 3;
}

}  // namespace warpmark
