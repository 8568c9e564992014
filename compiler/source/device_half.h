#pragma once

#include <string>

#include "compiler/source/outline.h"

namespace warpmark {

// The source for NVRTC: the headers that kernels need, then the answer line for line with only its
// device code and the declarations that this code, or one of `also_needed`, refers to.
// `macros` go between the two.
std::string device_half(const Outline& outline, const Words& also_needed = {},
                        std::string_view macros = {});

// The names that more than one kernel has.
Words overloaded_kernels(const Outline& outline);

}  // namespace warpmark
