#include "device/memory/virtual_memory.h"

#include <fmt/format.h>

#include "device/memory/host_clock.h"

namespace warpmark {
namespace {

// Linux puts programs and their mappings above this range, and AddressSanitizer its tables below.
constexpr std::uintptr_t range_start = 0x2000'0000'0000;
constexpr std::uintptr_t range_bytes = 0x2000'0000'0000;
// At the range's end.
constexpr std::uintptr_t variables_bytes = range_bytes / 4;
constexpr std::uintptr_t variables_start = range_start + range_bytes - variables_bytes;
constexpr std::uintptr_t gap_bytes = 16 << 20;
// Each launch pays for every region that it is given.
constexpr std::size_t max_freed_blocks = 128;

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

VirtualMemory& VirtualMemory::of_this_process() {
  static auto* const memory = new VirtualMemory;
  return *memory;
}

std::unique_lock<std::recursive_mutex> VirtualMemory::lock() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

bool VirtualMemory::is_device_address(const void* address) {
  return number_of(address) - range_start < range_bytes;
}

void VirtualMemory::add(std::uintptr_t address, std::span<std::byte> bytes, std::string name,
                        bool is_variable) {
  blocks_[address] = {{.base = bytes.data(),
                       .size_bytes = bytes.size(),
                       .name = std::move(name),
                       .address = address},
                      is_variable};
}

std::byte* VirtualMemory::map(std::span<std::byte> bytes, std::string name) {
  const auto locked = lock();
  // With a gap before, and at least one after.
  const std::uintptr_t slot_bytes = (bytes.size() / gap_bytes + 3) * gap_bytes;
  std::uintptr_t slot = 0;
  do {
    if (next_offset_ + slot_bytes > range_bytes - variables_bytes) next_offset_ = 0;
    slot = range_start + next_offset_;
    next_offset_ += slot_bytes - gap_bytes;
  } while (overlaps(slot, slot_bytes));
  add(slot + gap_bytes, bytes, std::move(name), false);
  usage_.bytes += bytes.size();
  usage_.peak_bytes = std::max(usage_.peak_bytes, usage_.bytes);
  return reinterpret_cast<std::byte*>(slot + gap_bytes);  // NOLINT(performance-no-int-to-ptr)
}

std::byte* VirtualMemory::map_once(std::span<std::byte> bytes, std::string name) {
  const auto locked = lock();
  std::byte*& address = mapped_once_[bytes.data()];
  if (find(address, bytes.size()) == bytes.data()) return address;
  unmap(address);
  return address = map(bytes, std::move(name));
}

bool VirtualMemory::pin(std::span<std::byte> bytes, std::string name) {
  const auto locked = lock();
  if (overlaps(number_of(bytes.data()), bytes.size())) return false;
  // Kernels may hand values to the host through it.
  note_read_back(bytes.size());
  add(number_of(bytes.data()), bytes, std::move(name), false);
  return true;
}

std::uintptr_t VirtualMemory::next_variables_address() {
  const auto locked = lock();
  return variables_start + modules_++ * emulator::variables_span_bytes % variables_bytes;
}

bool VirtualMemory::is_variable_address(const void* address) {
  return number_of(address) - variables_start < variables_bytes;
}

void VirtualMemory::add_variable(std::uintptr_t address, std::span<std::byte> bytes,
                                 std::string name) {
  const auto locked = lock();
  add(address, bytes, std::move(name), true);
}

bool VirtualMemory::unmap(const void* address) {
  const auto locked = lock();
  const auto found = blocks_.find(number_of(address));
  if (found == blocks_.end() || found->second.region.is_freed) return false;
  if (!is_device_address(address) || is_variable_address(address)) {
    // That address will be used again.
    blocks_.erase(found);
    return true;
  }
  usage_.bytes -= found->second.region.size_bytes;
  found->second.region.is_freed = true;
  found->second.region.base = nullptr;
  freed_.push_back(found->first);
  if (freed_.size() > max_freed_blocks) {
    blocks_.erase(freed_.front());
    freed_.pop_front();
  }
  return true;
}

void VirtualMemory::unmap_within(std::span<std::byte> bytes) {
  const auto locked = lock();
  const auto first = mapped_once_.lower_bound(bytes.data());
  const auto last = mapped_once_.lower_bound(bytes.data() + bytes.size());
  for (auto entry = first; entry != last; ++entry) unmap(entry->second);
  mapped_once_.erase(first, last);
}

VirtualMemory::Usage VirtualMemory::usage() const {
  const auto locked = lock();
  return usage_;
}

void VirtualMemory::reset_peak() {
  const auto locked = lock();
  usage_.peak_bytes = usage_.bytes;
}

const emulator::MemoryRegion* VirtualMemory::at_or_before(std::uintptr_t address) const {
  const auto after = blocks_.upper_bound(address);
  return after == blocks_.begin() ? nullptr : &std::prev(after)->second.region;
}

bool VirtualMemory::overlaps(std::uintptr_t address, std::size_t size_bytes) const {
  const emulator::MemoryRegion* last = at_or_before(address + size_bytes - 1);
  return last != nullptr && last->address + last->size_bytes > address;
}

std::byte* VirtualMemory::find(const void* address, std::size_t size_bytes) const {
  const auto locked = lock();
  const emulator::MemoryRegion* region = at_or_before(number_of(address));
  if (region == nullptr || region->is_freed) return nullptr;
  const std::size_t offset = number_of(address) - region->address;
  const bool holds = offset <= region->size_bytes && size_bytes <= region->size_bytes - offset;
  return holds ? region->base + offset : nullptr;
}

const emulator::MemoryRegion* VirtualMemory::region_of(const void* address) const {
  const auto locked = lock();
  return find(address, 1) == nullptr ? nullptr : at_or_before(number_of(address));
}

void VirtualMemory::note_unwritten(const void* address) {
  const auto locked = lock();
  if (const auto* region = region_of(address))
    blocks_.at(region->address).unwritten_bytes = region->size_bytes;
}

void VirtualMemory::note_written(const void* address, std::size_t size_bytes) {
  const auto locked = lock();
  if (const auto* region = region_of(address)) {
    std::size_t& unwritten_bytes = blocks_.at(region->address).unwritten_bytes;
    unwritten_bytes -= std::min(unwritten_bytes, size_bytes);
  }
}

std::size_t VirtualMemory::written_bytes(const void* address) const {
  const auto locked = lock();
  const auto* region = region_of(address);
  return region == nullptr ? SIZE_MAX
                           : region->size_bytes - blocks_.at(region->address).unwritten_bytes;
}

std::string VirtualMemory::describe(const void* address) const {
  const auto locked = lock();
  const bool is_on_device = is_device_address(address);
  if (!is_on_device && find(address, 1) == nullptr) {
    return address == nullptr ? "a null pointer" : "host memory";
  }
  // An address in a gap belongs to the nearer block.
  const std::uintptr_t reach_bytes = is_on_device ? gap_bytes / 2 : 0;
  const emulator::MemoryRegion* region = at_or_before(number_of(address) + reach_bytes);
  if (region == nullptr || number_of(address) >= region->address + region->size_bytes + gap_bytes) {
    return "device memory that is not allocated";
  }
  return fmt::format("byte {} of {} ({} bytes{})",
                     static_cast<std::intptr_t>(number_of(address) - region->address), region->name,
                     region->size_bytes, region->is_freed ? ", already freed" : "");
}

std::vector<emulator::MemoryRegion> VirtualMemory::regions() const {
  const auto locked = lock();
  std::vector<emulator::MemoryRegion> regions;
  regions.reserve(blocks_.size());
  for (const auto& [address, block] : blocks_) {
    if (!block.is_variable) regions.push_back(block.region);
  }
  return regions;
}

}  // namespace warpmark
