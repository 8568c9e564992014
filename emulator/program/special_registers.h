#pragma once

#include <string_view>

#include "emulator/program/program.h"

namespace warpmark::emulator {

// What a thread knows about itself that is the same in every block.
struct ThreadPlace {
  const Launch& launch;
  U32 index_in_block = 0;
};

Dim3 thread_index(const ThreadPlace& place);

// Null if there is none of that name.
SpecialRegister find_special_register(std::string_view name);

}  // namespace warpmark::emulator
