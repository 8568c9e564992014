#pragma once

#include <string>
#include <string_view>

#include "compiler/source/outline.h"

namespace warpmark {

// Types that the host half declares so that its symbol table names each kernel that it can launch,
// template instantiations included, and each __device__ or __constant__ variable.
constexpr std::string_view kernel_tag = "WarpmarkKernelTag";
constexpr std::string_view variable_tag_prefix = "WarpmarkVariableTag_";

// Whether host code cannot call a function with these head words.
bool runs_only_on_device(const Words& head);

// The answer as plain C++, line for line. Each kernel becomes a function of the same signature
// that launches it, and `k<<<g, b>>>(x)` becomes `(configure_launch(g, b), k(x))`.
std::string host_half(const Outline& outline);

}  // namespace warpmark
