#pragma once

#include <cstddef>
#include <functional>

namespace warpmark {

// The descriptor of a new file in memory, whose size no process can change. The caller owns it.
int create_memory_file(std::size_t size_bytes);

// For a confined process, which must be given such files.
void take_memory_files_from(std::function<int(std::size_t size_bytes)> source);

}  // namespace warpmark
