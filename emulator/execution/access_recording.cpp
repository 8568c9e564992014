#include "emulator/execution/access_recording.h"

#include <fmt/format.h>

#include <functional>

#include "emulator/program/places.h"

namespace warpmark::emulator {

void note_strong_access(Warp& warp, const Access& access, const Region& region,
                        const std::byte* place) {
  if (access.is_of_barrier) return;
  HostThread& host_thread = warp.block.host_thread;
  SharedMemory& shared = warp.block.shared;
  const bool releases = access.kind != AccessKind::read;
  // The result of any other atomic is not used, so the thread learns nothing from it.
  const bool acquires = access.instruction.flow == Flow::poll;
  if (access.instruction.is_release) pass_fence(warp, access.instruction);
  if (releases) release(warp, warp.block.cluster.flags);
  if (acquires) acquire(warp, warp.block.cluster.flags);
  if (access.kind == AccessKind::atomic && acquires) shared.screen.synchronise_warp(warp.index());
  if (region.space != Space::global) return;

  if (region.address == grid_workspace_address) {
    // As a release and an acquire, one block's next arrival would hide what it did since this one.
    if (releases && ++host_thread.grid_arrivals % host_thread.launch.grid.volume() == 0) {
      host_thread.grid_ordering.synchronise_all();
    }
  } else if (host_thread.watches_global_exactly) {
    if (releases) host_thread.grid_ordering.signal(warp.block.number);
    if (acquires) host_thread.grid_ordering.acquire(warp.block.number);
  }
  if (access.kind == AccessKind::atomic &&
      (acquires || access.instruction.update_later == nullptr)) {
    host_thread.keep_to_one_thread();
  }
  if (access.kind == AccessKind::read) {
    // A loop that streams through memory moves on, and one that waits comes back.
    const std::byte* before =
        std::exchange(host_thread.tally_of(access.instruction).last_polled, place);
    if (std::less_equal{}(place, before)) ++warp.block.idle_polls;
  }
}

void observe_exchange(Warp& warp, const Access& access, const Region& region,
                      SharedScreen::Exchange exchange) {
  const BlockContext& block = warp.block;
  const U32 line = warp.source_line(access.instruction, exchange.lane);
  block.host_thread.evidence.observe(
      {HazardKind::warp_synchronous, line}, Weight::harmless, block.number, [&] {
        return message_at(
            block.launch, line,
            fmt::format("warp-synchronous code: {} {} reads what {} wrote to {}, with no "
                        "__syncwarp between",
                        block_name(block.launch, block.number), warp.thread_name(exchange.lane),
                        thread_name(block.launch, exchange.writer_thread), region.name));
      });
}

}  // namespace warpmark::emulator
