#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace warpmark {

struct FreeHostBlock {
  void operator()(std::byte* address) const { std::free(address); }
};
using HostBlock = std::unique_ptr<std::byte, FreeHostBlock>;

// Starts on a page of its own, since pinning works on whole pages. Null if there is no room.
inline HostBlock allocate_host_block(std::size_t size_bytes) {
  constexpr std::size_t page_bytes = 4096;
  void* address = nullptr;
  if (posix_memalign(&address, page_bytes, size_bytes) != 0) return nullptr;
  return HostBlock(static_cast<std::byte*>(address));
}

}  // namespace warpmark
