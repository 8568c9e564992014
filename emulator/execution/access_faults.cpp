#include "emulator/execution/access_faults.h"

#include <fmt/format.h>

#include "emulator/execution/host_thread.h"

namespace warpmark::emulator {
namespace {

std::string describe(const Access& access) {
  constexpr std::array kinds = {"read", "write", "atomic update", "asynchronous write"};
  return fmt::format("{} of {} byte{}", kinds.at(static_cast<std::size_t>(access.kind)),
                     access.size_bytes, access.size_bytes == 1 ? "" : "s");
}

std::optional<Region> region_meant(Warp& warp, const Access& access, int lane, U64 address) {
  const Space space = space_reached(access, address);
  if (space == Space::local) {
    const LocalArea area = local_area_of(warp, lane, address);
    return Region{area.address, area.bytes.size(), area.bytes.data(), space,
                  area.is_variable ? "a local array" : "the thread's local memory"};
  }
  HostThread& host_thread = warp.block.host_thread;
  const Region* region = host_thread.memory.find(address, 1);
  if (region == nullptr) {
    region =
        host_thread.memory.blame(address, host_thread.tally_of(access.instruction).last_regions[1]);
  }
  if (region != nullptr) return *region;
  if (space != Space::shared) return std::nullopt;
  return Region{shared_window + first_window_offset, 0, nullptr, space, "shared memory"};
}

}  // namespace

void fail_access(Warp& warp, const Access& access, int lane, U64 address) {
  const std::optional<Region> region = region_meant(warp, access, lane, address);
  const Instruction& instruction = access.instruction;
  const std::string what = describe(access);
  if (!region) {
    warp.fail(instruction, lane, FaultKind::illegal_address, "illegal " + what,
              fmt::format("at an address that is not device memory: {}",
                          warp.block.host_thread.memory.describe_stray(address)));
  }
  if (!region->holds(address, access.size_bytes)) {
    warp.fail(instruction, lane, FaultKind::illegal_address, "out-of-bounds " + what,
              region->describe_miss(address));
  }
  const std::string place =
      fmt::format("at byte {} of {}", address - region->address, region->name);
  if (region->is_freed) {
    warp.fail(instruction, lane, FaultKind::illegal_address, "illegal " + what,
              place + ", which has been freed");
  }
  if (address % access.alignment_bytes != 0) {
    warp.fail(
        instruction, lane, FaultKind::misaligned_address, "misaligned " + what,
        fmt::format("{}; the address must be a multiple of {}", place, access.alignment_bytes));
  }
  warp.fail(instruction, lane, FaultKind::illegal_address, "illegal " + what,
            fmt::format("in {}, which {}", region->name,
                        window_of(region->space) == 0 ? "a kernel can only read"
                                                      : "this instruction cannot reach"));
}

}  // namespace warpmark::emulator
