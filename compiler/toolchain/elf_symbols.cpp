#include "compiler/toolchain/elf_symbols.h"

#include <elf.h>

#include <stdexcept>

namespace warpmark {
namespace {

template <class Record>
Record record_at(std::string_view file, std::size_t table_offset, std::size_t index = 0) {
  const std::string_view bytes = file.substr(table_offset).substr(index * sizeof(Record));
  if (bytes.size() < sizeof(Record)) throw std::runtime_error("the ELF file is cut short");
  Record record{};
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

}  // namespace

std::vector<ElfSymbol> read_elf_symbols(std::string_view file) {
  std::vector<ElfSymbol> symbols;
  const auto header = record_at<Elf64_Ehdr>(file, 0);
  for (std::size_t s = 0; s < header.e_shnum; ++s) {
    const auto table = record_at<Elf64_Shdr>(file, header.e_shoff, s);
    if (table.sh_type != SHT_SYMTAB) continue;
    const auto names = record_at<Elf64_Shdr>(file, header.e_shoff, table.sh_link);
    for (std::size_t i = 0; i < table.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = record_at<Elf64_Sym>(file, table.sh_offset, i);
      const std::string_view name = file.substr(names.sh_offset + symbol.st_name);
      symbols.push_back(
          {std::string(name.substr(0, name.find('\0'))), symbol.st_shndx != SHN_UNDEF});
    }
  }
  return symbols;
}

}  // namespace warpmark
