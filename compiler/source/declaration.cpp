#include "compiler/source/declaration.h"

#include <algorithm>

#include "core/support/lists.h"

namespace warpmark {
namespace {

// Words whose parentheses are not a function's parameters.
bool is_attribute(std::string_view word) {
  return is_one_of(
      word, {"__attribute__", "__align__", "__builtin_align__", "alignas", "decltype", "__declspec",
             "__launch_bounds__", "__cluster_dims__", "__maxnreg__", "requires",
             "C10_LAUNCH_BOUNDS_1", "C10_LAUNCH_BOUNDS_2", "static_assert"});
}

bool opens_parameters(const Tokens& tokens, std::size_t index) {
  // `void (*name)(int)` declares a pointer.
  return tokens[index] == "(" && !is_attribute(tokens[index - 1]) && tokens[index + 1] != "*" &&
         tokens[index - 1] != ")";
}

// The index of the parameters' `(`, given that of `operator`.
std::size_t skip_operator_name(const Tokens& tokens, std::size_t index) {
  index += tokens[index + 1] == "(" ? 3 : 2;
  while (index < tokens.size() && !is_one_of(tokens[index], {"(", ";", "{"})) ++index;
  return index;
}

}  // namespace

std::size_t after_angle_brackets(const Tokens& tokens, std::size_t open) {
  int depth = 0;
  std::size_t index = open;
  for (; index < tokens.size() && !is_one_of(tokens[index], {";", "{", "}", ")"});
       index = tokens.after(index)) {
    if (tokens[index] == "<") ++depth;
    if (tokens[index] == ">" && --depth == 0) return index + 1;
  }
  return index;
}

Declaration scan_declaration(const Tokens& tokens, std::size_t begin) {
  Declaration found{.begin = begin, .head = begin};
  while (tokens[found.head] == "template" && tokens[found.head + 1] == "<") {
    found.head = after_angle_brackets(tokens, found.head + 1);
  }

  std::optional<std::size_t> head_end;
  bool in_member_initialisers = false;
  std::size_t index = found.head;
  while (index < tokens.size() && tokens[index] != "}") {
    const std::string_view token = tokens[index];
    if (token == ";") {
      ++index;
      break;
    }
    if (!head_end && !found.parameters) {
      if (token == "operator") {
        index = skip_operator_name(tokens, index);
        if (tokens[index] == "(") found.parameters = index;
        continue;
      }
      if (token == "<" && tokens.is_identifier(index - 1)) {
        index = after_angle_brackets(tokens, index);
        continue;
      }
      if (opens_parameters(tokens, index)) found.parameters = index;
    }
    if (token == ":" && found.parameters) in_member_initialisers = true;
    const bool initialises_member =
        in_member_initialisers && !is_one_of(tokens[index - 1], {")", "}"});
    if (token == "{" && found.parameters && !head_end && !initialises_member) {
      head_end = found.body = index;
      index = tokens.after(index);
      break;
    }
    if (!head_end && (token == "=" || (token == "{" && !found.parameters))) head_end = index;
    index = tokens.after(index);
  }
  found.end = std::max(std::min(index, tokens.size()), begin + 1);
  found.head_end = head_end.value_or(found.end);
  return found;
}

std::vector<std::string_view> declared_names(const Tokens& tokens, const Declaration& declaration) {
  std::vector<std::string_view> names;
  bool in_initialiser = false;
  bool is_enum = false;
  for (std::size_t i = declaration.head; i < declaration.end; i = tokens.after(i)) {
    if (tokens[i] == "=" || tokens[i] == ",") in_initialiser = tokens[i] == "=";
    is_enum = is_enum || tokens[i] == "enum";
    if (is_enum && tokens[i] == "{") {
      for (std::size_t j = i + 1; j < tokens.partner(i); j = tokens.after(j)) {
        if (is_one_of(tokens[j - 1], {"{", ","})) names.push_back(tokens[j]);
      }
    }
    if (tokens[i] == "(" && tokens[i + 1] == "*" && !in_initialiser) names.push_back(tokens[i + 2]);
    if (in_initialiser || !tokens.is_identifier(i) || is_attribute(tokens[i]) ||
        is_one_of(tokens[i], {"enum", "struct", "union"})) {
      continue;
    }

    const std::string_view name = tokens[i];
    // A specialisation is named after its template.
    if (tokens[i + 1] == "<") i = after_angle_brackets(tokens, i + 1) - 1;
    if (is_one_of(tokens[i + 1], {"=", ";", ",", "[", "{", ":", "(", "final"})) {
      names.push_back(name);
    }
    if (declaration.parameters == i + 1) break;
  }
  return names;
}

}  // namespace warpmark
