#pragma once

// The first error in a compiler's log. Later ones often follow from it, so it alone decides whether
// the answer is at fault or needs something that only nvcc has.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/source/outline.h"

namespace warpmark {

struct FirstError {
  // Without its folder. Empty for an error of ptxas or the linker.
  std::string file;
  std::int64_t line = 0;
  std::string text;

  bool says(std::string_view phrase) const { return text.find(phrase) != std::string::npos; }
  // What it has between quotation marks of either kind, from the offset `start` on.
  std::vector<std::string> quotations(std::size_t start = 0) const;
};

// From the log of NVRTC, nvcc, clang or g++.
FirstError first_error(std::string_view log);

// The range [first, second) of the code's tokens that start on a line, counted from 1.
std::pair<std::size_t, std::size_t> tokens_on_line(const Outline& outline, std::int64_t line);

// g++ places an error from a macro's body in its definition, and the other compilers at its use.
// This moves such an error to the macro's first use in `outline`, and leaves any other as it is.
FirstError at_macro_use(FirstError error, const Outline& outline);

}  // namespace warpmark
