#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/source/tokens.h"

namespace warpmark {

// The shape of one C++ declaration, found without knowing any type. All are token indices.
struct Declaration {
  std::size_t begin = 0;
  // After `template <...>`.
  std::size_t head = 0;
  // The first `{` or `=`, or the end: specifiers such as __device__ come before it.
  std::size_t head_end = 0;
  // One past the closing `;` or `}`.
  std::size_t end = 0;
  // The `(` of a function's parameters.
  std::optional<std::size_t> parameters;
  // The `{` of a function's body.
  std::optional<std::size_t> body;
};

// Always covers at least one token.
Declaration scan_declaration(const Tokens& tokens, std::size_t begin);

// The names that it introduces. May hold a few more, never fewer.
std::vector<std::string_view> declared_names(const Tokens& tokens, const Declaration& declaration);

// The index after the `>` that closes the `<` at `open`.
std::size_t after_angle_brackets(const Tokens& tokens, std::size_t open);

}  // namespace warpmark
