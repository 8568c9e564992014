#include "device/memory/hollow_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "device/memory/host_block.h"

namespace warpmark {
namespace {

constexpr std::size_t max_whole_host_bytes = 16 << 20;
// Far more than any GPU has, and far less than the device has addresses.
constexpr std::size_t max_block_bytes = std::size_t{1} << 40;

bool is_hollow = false;

template <class Float>
void make_up_floats(std::vector<std::byte>& head) {
  // Steps by the golden ratio spread evenly, and never give 0.
  std::uint32_t place = 0;
  for (std::size_t at = 0; at < head.size(); at += sizeof(Float)) {
    place += 0x9E3779B9;
    const auto value =
        static_cast<Float>(static_cast<float>(static_cast<std::int32_t>(place)) / 0x1p31F);
    std::memcpy(&head[at], &value, sizeof(Float));
  }
}

const std::vector<std::byte>& made_up_head(c10::ScalarType type) {
  static std::map<c10::ScalarType, std::vector<std::byte>> heads;
  const auto [entry, is_new] = heads.try_emplace(type, hollow_head_bytes);
  std::vector<std::byte>& head = entry->second;
  if (!is_new) return head;
  if (type == c10::kFloat) make_up_floats<float>(head);
  if (type == c10::kDouble) make_up_floats<double>(head);
  if (type == c10::kHalf) make_up_floats<c10::Half>(head);
  if (type == c10::kBFloat16) make_up_floats<c10::BFloat16>(head);
  if (type == c10::kBool) std::ranges::fill(head, std::byte{1});
  return head;
}

// Pages that cannot be written count against no limit of memory.
std::shared_ptr<std::byte> reserve(std::size_t size_bytes, std::size_t writable_bytes) {
  void* const address = size_bytes > max_block_bytes
                            ? MAP_FAILED
                            : mmap(nullptr, size_bytes, PROT_READ,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  std::shared_ptr<std::byte> block(static_cast<std::byte*>(address),
                                   [size_bytes](std::byte* start) { munmap(start, size_bytes); });
  return mprotect(address, writable_bytes, PROT_READ | PROT_WRITE) == 0 ? block : nullptr;
}

}  // namespace

void make_memory_hollow() { is_hollow = true; }
bool is_memory_hollow() { return is_hollow; }

std::shared_ptr<std::byte> allocate_hollow(std::size_t size_bytes, c10::ScalarType type,
                                           Side side) {
  const bool is_small = size_bytes <= emulator::max_solid_bytes;
  const bool is_whole = side == Side::host && size_bytes <= max_whole_host_bytes;
  std::shared_ptr<std::byte> block =
      is_small ? allocate_host_block(std::max<std::size_t>(size_bytes, 1))
               : reserve(size_bytes, is_whole ? size_bytes : hollow_head_bytes);
  if (!block) throw std::bad_alloc();
  const std::vector<std::byte>& head = made_up_head(type);
  const std::size_t filled_bytes = is_small ? size_bytes : head.size();
  for (std::size_t at = 0; at < filled_bytes; at += head.size()) {
    std::memcpy(block.get() + at, head.data(), std::min(head.size(), filled_bytes - at));
  }
  return block;
}

}  // namespace warpmark
