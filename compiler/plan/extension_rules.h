#pragma once

// Our precompiled header and host half accept more than nvcc and g++ do. These functions edit an
// extension's sources, line for line, so that the difference is an error again. They leave the
// reporting to the compiler, which alone knows what the preprocessor keeps.

#include <string>

#include "compiler/plan/extension.h"
#include "compiler/source/outline.h"
#include "compiler/toolchain/toolchain.h"

namespace warpmark {

// Takes the place of PYBIND11_MODULE in cuda_sources, since the host half drops that.
constexpr std::string_view kept_module_macro = "WARPMARK_KEPT_MODULE";

// Whether it is the PYBIND11_MODULE block that Python would import. One of another name is inert.
bool is_own_module(const Outline& outline, const Declaration& declaration,
                   const Extension& extension);

// Ready for the host compiler.
std::string checked_cpp_source(const Outline& cpp, const Extension& extension,
                               const Toolchain& toolchain);

// Declarations to put before the host half. CUDA's min and max are overloads and not a template, so
// most mixtures of types are ambiguous.
std::string mixed_min_and_max_refusals(const Outline& cuda);

// Ready for host_half.
std::string checked_cuda_source(const Outline& cuda, const Extension& extension,
                                const Toolchain& toolchain);

}  // namespace warpmark
