#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "emulator/emulator.h"

namespace warpmark {

// The virtual device's address space. Its addresses lie where the process has no memory, so host
// code that follows one faults, as it does on a GPU. They are far apart, the same on every run and
// seldom reused, so a stray or stale pointer finds no neighbour.
class VirtualMemory {
 public:
  // Never destroyed, since tensors may live until the process ends.
  static VirtualMemory& of_this_process();
  // Guards all of the virtual device, since an answer may call it from any thread.
  static std::unique_lock<std::recursive_mutex> lock();

  // Whether it is in the device's range, in use or not.
  static bool is_device_address(const void* address);

  // Returns the address that `bytes` have on the device. `name` is for messages.
  std::byte* map(std::span<std::byte> bytes, std::string name);
  // The same, but gives the earlier address if there is one.
  std::byte* map_once(std::span<std::byte> bytes, std::string name);
  // Pinned memory, which has one address for both sides. False if a part is pinned already.
  bool pin(std::span<std::byte> bytes, std::string name);
  // Where the next module's variables may lie, in a part of the device's range that is kept for
  // them.
  std::uintptr_t next_variables_address();
  static bool is_variable_address(const void* address);
  // Memory that the emulator owns.
  void add_variable(std::uintptr_t address, std::span<std::byte> bytes, std::string name);
  // Undoes any of those. False if nothing starts at `address`.
  bool unmap(const void* address);
  // Undoes `map_once` for all that lies in `bytes`.
  void unmap_within(std::span<std::byte> bytes);

  // Where the host has those bytes. Null unless one live block holds them all.
  std::byte* find(const void* address, std::size_t size_bytes) const;
  // "byte 8 of input 'x' (4000 bytes)"
  std::string describe(const void* address) const;
  // What a kernel may touch, and the blocks that were freed last.
  std::vector<emulator::MemoryRegion> regions() const;

  // The live block that holds the address, or null.
  const emulator::MemoryRegion* region_of(const void* address) const;

  // A block counts as written, unless the first of these is told of it. Bytes add up, even the same
  // ones.
  void note_unwritten(const void* address);
  void note_written(const void* address, std::size_t size_bytes = SIZE_MAX);
  std::size_t written_bytes(const void* address) const;

  // Of the blocks that have device addresses.
  struct Usage {
    std::size_t bytes = 0;
    std::size_t peak_bytes = 0;
  };
  Usage usage() const;
  void reset_peak();

 private:
  struct Block {
    emulator::MemoryRegion region;
    bool is_variable = false;
    std::size_t unwritten_bytes = 0;
  };

  void add(std::uintptr_t address, std::span<std::byte> bytes, std::string name, bool is_variable);
  const emulator::MemoryRegion* at_or_before(std::uintptr_t address) const;
  bool overlaps(std::uintptr_t address, std::size_t size_bytes) const;

  // By device address, with the freed ones that `freed_` lists.
  std::map<std::uintptr_t, Block> blocks_;
  std::deque<std::uintptr_t> freed_;
  // Host address to device address.
  std::map<std::byte*, std::byte*> mapped_once_;
  std::uintptr_t next_offset_ = 0;
  std::uintptr_t modules_ = 0;
  Usage usage_;
};

}  // namespace warpmark
