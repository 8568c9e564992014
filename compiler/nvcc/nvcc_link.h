#pragma once

// Binds the object file that nvcc makes to our runtime layer, in place of CUDA's own library.

#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/outline.h"
#include "compiler/toolchain/elf_symbols.h"

namespace warpmark {

struct NvccLink {
  // Linked with the object. It defines each CUDA call that the object makes, hidden, so that none
  // can reach the real runtime that a CUDA build of LibTorch has in the same process.
  std::string assembly;
  // Those that we lack and the answer itself makes. Thrust's headers refer to calls that most uses
  // never reach, so any other fails only when it is made.
  std::vector<std::string> missing_calls;
};

// `provided_calls` are those of warpmark/answer/cuda_calls.h.
NvccLink link_to_runtime(const std::vector<ElfSymbol>& symbols, std::string_view ptx,
                         const Words& provided_calls, const Words& answer_words);

// A line for each kernel: its name, then the size in bytes of each parameter.
std::string kernel_signatures(std::string_view ptx);

// nvcc gives the answer's lines a folder, which the emulator does not expect.
std::string with_plain_file_name(std::string_view ptx);

}  // namespace warpmark
