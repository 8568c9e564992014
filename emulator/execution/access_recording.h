#pragma once

// Counts and screens an access that is known to be in bounds. Inline, to take on the caller's
// vector instructions.

#include "emulator/execution/async_copies.h"
#include "emulator/execution/cluster.h"
#include "emulator/execution/host_thread.h"
#include "emulator/execution/shared_memory.h"
#include "emulator/execution/warp.h"
#include "emulator/memory/traffic.h"

namespace warpmark::emulator {

WARPMARK_INLINE bool is_strong(const Access& access) {
  return access.kind == AccessKind::atomic || access.instruction.is_strong;
}

// Threads may synchronise through it. `place` is where its first lane reaches.
void note_strong_access(Warp& warp, const Access& access, const Region& region,
                        const std::byte* place);
void observe_exchange(Warp& warp, const Access& access, const Region& region,
                      SharedScreen::Exchange exchange);

WARPMARK_INLINE void check_granules(const HostThread& host_thread, const Region& region,
                                    U32 size_bytes, int granule_shift) {
  if (std::countr_zero(size_bytes) < granule_shift)
    host_thread.use_granules_for(region, size_bytes);
}

// Whether another instruction loads the first word of the same 16 bytes, in every lane.
WARPMARK_INLINE bool joins_wide_load(const Instruction& instruction, const Reach& reach) {
  constexpr U32 wide_bytes = 16;
  if ((instruction.neighbouring_loads >> (reach.lowest % wide_bytes / bank_bytes) & 1) == 0)
    return false;
  U32 differences = 0;
  for (const U32 offset : reach.offsets) differences |= offset ^ reach.lowest;
  return differences % wide_bytes == 0;
}

WARPMARK_INLINE void record_shared(Warp& warp, const Access& access, Tally& tally,
                                   const Region& region, const Reach& reach) {
  const Wavefronts wavefronts =
      warp.repeats == 0 ? Wavefronts{} : count_wavefronts(reach, access.alignment_bytes);
  tally.shared_requests += warp.repeats;
  tally.shared_wavefronts += warp.repeats * wavefronts.actual;
  tally.ideal_shared_wavefronts += warp.repeats * wavefronts.ideal;
  if (joins_wide_load(access.instruction, reach))
    tally.joined_wavefronts += warp.repeats * wavefronts.actual;

  const HostThread& host_thread = warp.block.host_thread;
  if (host_thread.is_sampled()) return;
  check_granules(host_thread, region, reach.size_bytes, host_thread.plan.shared_granule_shift);
  const bool is_exact = host_thread.watches_exactly(region);
  // A screen knows only the warps of its own block.
  if (reach.base != warp.block.shared.bytes.data()) {
    if (!is_exact) host_thread.watch_exactly(region);
    return;
  }
  SharedScreen& screen = warp.block.shared.screen;
  bool is_clear = true;
  if (access.kind == AccessKind::read) {
    std::optional<SharedScreen::Exchange> exchange;
    is_clear = screen.read(reach, warp.index(), exchange);
    if (exchange && access.completion == nullptr) observe_exchange(warp, access, region, *exchange);
  } else if (access.kind == AccessKind::write) {
    is_clear = screen.write(reach, warp.index());
  } else if (access.kind == AccessKind::atomic) {
    is_clear = screen.update_atomically(reach, warp.index());
  } else {
    is_clear = screen.start_copy(reach, warp.index());
    queue_copy(warp, reach);
  }
  if (is_exact) return;
  if (!is_clear || (host_thread.program.uses_async_proxy && !screen_async(warp, access, reach)))
    host_thread.watch_exactly(region);
}

WARPMARK_INLINE void save_before_writing(Journal& journal, const Region& region,
                                         const Reach& reach) {
  const U64 to_region = reach.base_offset - region.first_offset;
  if (reach.highest - reach.lowest <= Journal::page_bytes) {
    return journal.save(region, to_region + reach.lowest, to_region + reach.end());
  }
  for (const int lane : Lanes(reach.lanes)) {
    const U64 first_byte = to_region + reach.offsets[lane];
    journal.save(region, first_byte, first_byte + reach.size_bytes);
  }
}

WARPMARK_INLINE void record_global(Warp& warp, const Access& access, Tally& tally,
                                   const Region& region, const Reach& reach) {
  HostThread& host_thread = warp.block.host_thread;
  const Watch& watch = host_thread.plan.regions[region.index];
  const U64 repeats = warp.repeats;
  const bool is_read = access.kind == AccessKind::read;
  if (is_read) {
    warp.global_loads += repeats;
    warp.load_batches += std::exchange(warp.is_loading, true) ? 0 : repeats;
  } else if (!host_thread.is_sampled()) {
    if (watch == Watch::none) host_thread.start_watching(region);
    save_before_writing(host_thread.journal, region, reach);
  }

  const U32 lane_count = std::popcount(reach.lanes);
  const U32 requested_bytes = lane_count * reach.size_bytes;
  const U32 sectors = count_sectors(reach);
  tally.global_requests += repeats;
  tally.global_requested_bytes += repeats * requested_bytes;
  tally.global_sectors += repeats * sectors;
  tally.ideal_global_sectors +=
      repeats * std::min(sectors, (requested_bytes - 1) / sector_bytes + 1);
  HostThread::RegionUse& use = host_thread.regions[region.index];
  (is_read ? use.traffic.read_sectors : use.traffic.written_sectors) += repeats * sectors;
  if (access.kind == AccessKind::atomic) {
    tally.global_atomics += repeats * lane_count;
    if (reach.pattern == Pattern::uniform) tally.uniform_atomics += repeats * lane_count;
    use.traffic.atomics += repeats * lane_count;
  }

  if (watch == Watch::none) return;
  const int granule_shift = host_thread.plan.global_granule_shift;
  check_granules(host_thread, region, reach.size_bytes, granule_shift);
  const GlobalScreen::Turn turn{warp.block.number,
                                warp.block.barriers_passed * warp_size + warp.index()};
  bool is_clear = use.screen.record(reach, access.kind, turn, granule_shift);
  if (access.kind == AccessKind::atomic) {
    // One whose result is used may be there to read what the others have gathered.
    const bool reads = access.instruction.flow == Flow::poll;
    is_clear = is_clear && !(reads && use.gathers);
    use.gathers = use.gathers || !reads;
  }
  if (!is_clear && watch == Watch::screen) host_thread.watch_exactly(region);
}

WARPMARK_INLINE void record_access(Warp& warp, const Access& access, Tally& tally,
                                   const Region& region, const Reach& reach) {
  if (region.space == Space::shared) {
    record_shared(warp, access, tally, region, reach);
  } else if (region.space == Space::global) {
    record_global(warp, access, tally, region, reach);
  }
}

}  // namespace warpmark::emulator
