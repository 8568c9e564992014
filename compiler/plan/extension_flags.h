#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compiler/plan/extension.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// What is left of an extension's flags. No flag is passed on as it came: a macro becomes source
// text, and an option is spelled anew.
struct ExtensionFlags {
  // `#define` and `#undef` lines.
  std::string cpp_macros;
  std::string cuda_macros;
  // With those that PyTorch adds.
  std::vector<std::string> device_options;
};

// A compile_error for a flag that g++ or nvcc is known to refuse. Other unknown ones are ignored.
std::variant<ExtensionFlags, Verdict> read_flags(const Extension& extension);

}  // namespace warpmark
