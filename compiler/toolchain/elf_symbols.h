#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

struct ElfSymbol {
  std::string name;
  bool is_defined = false;
};

// The symbol table of a 64-bit ELF file, read without loading it. Throws if the file is damaged.
std::vector<ElfSymbol> read_elf_symbols(std::string_view file);

}  // namespace warpmark
