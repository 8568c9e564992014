#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "emulator/memory/address_map.h"

namespace warpmark::emulator {

// Keeps what global memory held before the launch, page by page, so that it can run again.
class Journal {
 public:
  // The saved pages that differ from what they held at first.
  using Changes = std::map<std::byte*, std::vector<std::byte>>;

  explicit Journal(const AddressMap& memory) : memory_(memory), pages_(memory.regions().size()) {}

  // Must come before `save`, while only one thread is running.
  void open(const Region& region);
  // To be called before these bytes of the region are written. Any thread may call it.
  void save(const Region& region, U64 first_byte, U64 end_byte) {
    for (U64 page = first_byte / page_bytes; page * page_bytes < end_byte; ++page) {
      if (!pages_[region.index][page].is_saved.load(std::memory_order_acquire)) {
        save_page(region, page);
      }
    }
  }

  // Restores memory, and says what it undid.
  Changes undo();
  static void redo(const Changes& changes);

  static constexpr U64 page_bytes = 4096;

 private:
  struct Page {
    std::atomic<bool> is_saved = false;
    // Fresh outputs repeat one byte, and then that is all there is to keep.
    std::vector<std::byte> bytes;
  };

  static std::span<std::byte> bytes_of(const Region& region, U64 page);
  void save_page(const Region& region, U64 page);

  const AddressMap& memory_;
  std::vector<std::vector<Page>> pages_;
  std::mutex saving_;
};

}  // namespace warpmark::emulator
