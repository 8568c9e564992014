#pragma once

#include <string>
#include <vector>

#include "compiler/errors/diagnostics.h"
#include "compiler/toolchain/elf_symbols.h"

namespace warpmark {

// A compiler's error line for each function that one of `sources` declares, and that the library
// uses and lacks. The linker lets these pass, as it must LibTorch's; loading the library would not.
std::string undefined_function_errors(const std::vector<ElfSymbol>& symbols,
                                      const std::vector<NamedSource>& sources);

}  // namespace warpmark
