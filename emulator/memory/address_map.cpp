#include "emulator/memory/address_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "emulator/memory/traffic.h"

namespace warpmark::emulator {
namespace {

// How far from a region an address may be and still be taken for a bad index into it.
constexpr U64 near_any_region_bytes = 1 << 16;
constexpr U64 near_last_used_bytes = U64{1} << 35;
// cooperative_groups keeps a size and a counter there.
constexpr std::size_t grid_workspace_bytes = 8;

}  // namespace

U64 Region::distance_bytes(U64 start) const {
  if (start < address) return address - start;
  return start - address > size_bytes ? start - address - size_bytes : 0;
}

std::string Region::describe_miss(U64 start) const {
  const std::string whole = fmt::format("{} ({} bytes{})", name, size_bytes, size_note);
  const U64 distance = distance_bytes(start);
  if (start < address) return fmt::format("{} bytes before the start of {}", distance, whole);
  if (start - address < size_bytes) return "running over the end of " + whole;
  if (distance == 0) return "just past the end of " + whole;
  return fmt::format("{} bytes past the end of {}", distance, whole);
}

AddressMap::AddressMap(const Program& program, const Launch& launch, const Variables& variables)
    : parameters_(program.parameters.bytes()) {
  regions_.reserve(launch.memory.size() + variables.size() + program.shared_variables.size() + 3);
  for (const MemoryRegion& region : launch.memory) {
    if (region.size_bytes == 0) continue;
    add({region.base, region.size_bytes}, Space::global, region.name, region.address);
    regions_.back().is_freed = region.is_freed;
  }
  for (const auto& [name, variable] : variables) {
    add(variable.storage.bytes(), variable.is_constant ? Space::constant : Space::global,
        fmt::format("{} variable '{}'", variable.is_constant ? "__constant__" : "__device__", name),
        variable.address);
  }
  add(program.parameters.bytes(), Space::parameter, "the kernel's parameters");
  if (launch.is_cooperative) {
    grid_workspace_ = AlignedBuffer(grid_workspace_bytes, 1);
    add(grid_workspace_.bytes(), Space::global, "the grid's barrier", grid_workspace_address);
  }
  add_shared_variables(program, launch);
  std::ranges::sort(regions_, {}, &Region::address);
  for (U32 index = 0; index < regions_.size(); ++index) regions_[index].index = index;
}

void AddressMap::add(std::span<std::byte> bytes, Space space, std::string name, U64 address) {
  if (bytes.empty()) return;
  if (address == 0) address = reinterpret_cast<std::uintptr_t>(bytes.data());
  regions_.push_back({address, bytes.size(), bytes.data(), space, std::move(name)});
  regions_.back().first_offset = address % sector_bytes;
}

void AddressMap::add_shared_variables(const Program& program, const Launch& launch) {
  for (const SharedVariable& variable : program.shared_variables) {
    const U64 size_bytes = variable.is_dynamic ? launch.dynamic_shared_bytes : variable.size_bytes;
    regions_.push_back({.address = shared_window + variable.address,
                        .size_bytes = size_bytes,
                        .space = Space::shared,
                        .name = variable.is_dynamic
                                    ? "dynamic shared memory"
                                    : fmt::format("shared variable '{}'", variable.name),
                        .size_note = variable.is_dynamic ? ", as the launch asked for" : "",
                        .first_offset = static_cast<U32>(variable.offset_bytes)});
    shared_bytes_ = std::max(shared_bytes_, variable.offset_bytes + size_bytes);
  }
}

const Region* AddressMap::find(U64 address, U64 size_bytes) const {
  const auto after = std::ranges::upper_bound(regions_, address, {}, &Region::address);
  if (after == regions_.begin()) return nullptr;
  const Region& region = *std::prev(after);
  return region.holds(address, size_bytes) ? &region : nullptr;
}

const Region* AddressMap::blame(U64 address, const Region* last_used) const {
  const bool is_shared = space_of(address) == Space::shared;
  // Which region is nearest may depend on the host's allocator, so it is only the second choice.
  if (last_used != nullptr && last_used->distance_bytes(address) < near_last_used_bytes &&
      address >= near_any_region_bytes && !is_shared) {
    return last_used;
  }
  const Region* nearest = nullptr;
  for (const Region& region : regions_) {
    if ((region.space == Space::shared) != is_shared) continue;
    const U64 distance = region.distance_bytes(address);
    // Few kernels index their parameters, and those that do stay close.
    const U64 reach = region.space == Space::parameter ? 256 : near_any_region_bytes;
    // No host memory lies near a region that has an address of its own.
    const bool is_apart = region.address != reinterpret_cast<std::uintptr_t>(region.host);
    const bool is_in_reach = is_shared || distance <= std::max<U64>(reach, region.size_bytes) ||
                             (is_apart && distance < near_last_used_bytes && is_argument(region));
    if (!is_in_reach) continue;
    if (nearest == nullptr || distance < nearest->distance_bytes(address)) nearest = &region;
  }
  if (nearest == nullptr || is_shared) return nearest;
  return follows_stray_argument(address, nearest->distance_bytes(address)) ? nullptr : nearest;
}

std::string_view AddressMap::describe_stray(U64 address) const {
  constexpr U64 first_host_address = 1 << 22;
  constexpr U64 near_argument_bytes = 1 << 26;
  if (address < first_host_address) return "a null pointer";
  if (follows_stray_argument(address,
                             std::min(address - first_host_address, near_argument_bytes))) {
    return "the kernel was given a host pointer, such as that of a CPU tensor or a host array";
  }
  return "an index far out of range, or a host or dangling pointer";
}

std::string AddressMap::read_text(U64 address, std::size_t max_length) const {
  const Region* region = find(address, 1);
  if (region == nullptr || region->host == nullptr || region->is_freed) return "";
  const U64 offset = address - region->address;
  const auto* start = reinterpret_cast<const char*>(region->host + offset);
  return {start, strnlen(start, std::min<U64>(max_length, region->size_bytes - offset))};
}

std::vector<U64> AddressMap::possible_pointers() const {
  std::vector<U64> words(parameters_.size() / sizeof(U64));
  if (!words.empty()) std::memcpy(words.data(), parameters_.data(), words.size() * sizeof(U64));
  return words;
}

bool AddressMap::is_argument(const Region& region) const {
  return std::ranges::any_of(possible_pointers(),
                             [&](U64 pointer) { return region.distance_bytes(pointer) == 0; });
}

// Host memory can lie right beside a region. If the kernel was given a pointer to it, then that
// pointer is the mistake, and not an index into the neighbour.
bool AddressMap::follows_stray_argument(U64 address, U64 within_bytes) const {
  return std::ranges::any_of(possible_pointers(), [&](U64 pointer) {
    const auto is_near = [&](const Region& region) { return region.distance_bytes(pointer) == 0; };
    return address - pointer <= within_bytes && std::ranges::none_of(regions_, is_near);
  });
}

}  // namespace warpmark::emulator
