#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/outline.h"

namespace warpmark {

// The PYBIND11_MODULE block that load_inline writes for a list of functions. It suits binding.h
// and pybind11 alike.
std::string bindings_for(const std::vector<std::string>& functions);

// Whether the source names a part of pybind11 or of Python's C API that binding.h lacks.
bool needs_pybind11(const Outline& outline);

// Whether binding.h, in this output of the host compiler, has met a type that it cannot convert.
bool asks_for_pybind11(std::string_view compiler_output);

}  // namespace warpmark
