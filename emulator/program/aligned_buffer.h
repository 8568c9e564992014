#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace warpmark::emulator {

// Zeroed bytes that keep their address when moved, aligned at least as cudaMalloc aligns.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  AlignedBuffer(std::size_t size_bytes, std::size_t alignment_bytes) {
    alignment_bytes = std::max<std::size_t>(alignment_bytes, 256);
    // The slack also makes a small overrun miss every other buffer.
    storage_.resize(size_bytes + 2 * alignment_bytes);
    void* start = storage_.data();
    std::size_t room_bytes = storage_.size();
    std::align(alignment_bytes, size_bytes, start, room_bytes);
    bytes_ = {static_cast<std::byte*>(start), size_bytes};
  }
  AlignedBuffer(AlignedBuffer&&) = default;
  AlignedBuffer& operator=(AlignedBuffer&&) = default;

  std::span<std::byte> bytes() const { return bytes_; }
  std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(bytes_.data()); }

 private:
  std::vector<std::byte> storage_;
  std::span<std::byte> bytes_;
};

}  // namespace warpmark::emulator
