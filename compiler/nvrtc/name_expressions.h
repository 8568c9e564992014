#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/source/outline.h"
#include "compiler/toolchain/elf_symbols.h"

namespace warpmark {

// For each tag type in the host library (see host_half.h), keyed by its typeid name, the C++
// expression by which NVRTC instantiates and names the kernel or variable: "&scale<float, 4>".
std::map<std::string, std::string> name_expressions(const std::vector<ElfSymbol>& host_symbols,
                                                    const Words& overloaded_kernels);

}  // namespace warpmark
