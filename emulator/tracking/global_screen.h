#pragma once

#include <algorithm>

#include "emulator/emulator.h"
#include "emulator/memory/paged_table.h"
#include "emulator/memory/reach.h"

namespace warpmark::emulator {

// Tells whether two blocks, or two warps of a block between its barriers, have used the same
// granule of a region, other than by both reading it or both updating it atomically. Each host
// thread has its own.
class GlobalScreen {
 public:
  struct Turn {
    U64 block;
    // The barriers that the block has passed, times 32, plus the warp.
    U32 step;
  };

  // False if an earlier access may conflict.
  WARPMARK_INLINE bool record(const Reach& reach, AccessKind kind, Turn turn, int granule_shift) {
    if (reach.pattern != Pattern::scattered) {
      return record_granules((reach.base_offset + reach.lowest) >> granule_shift,
                             (reach.end() - reach.lowest) >> granule_shift, kind, turn);
    }
    bool is_clear = true;
    for (const int lane : Lanes(reach.lanes)) {
      is_clear &= record_granules((reach.base_offset + reach.offsets[lane]) >> granule_shift,
                                  reach.size_bytes >> granule_shift, kind, turn);
    }
    return is_clear;
  }

  // Takes in another thread's accesses. False if they conflict with these, or if some granule saw
  // both atomic and other accesses, which rules out putting the atomic ones off.
  bool absorb(GlobalScreen& other) {
    U32 conflicts = 0;
    other.lines_.for_each([&](U64 index, const Line& theirs) {
      Uses& ours = lines_[index].so_far;
      for (const AccessKind kind : {AccessKind::read, AccessKind::write, AccessKind::atomic}) {
        conflicts |= theirs.so_far.of(kind) & ours.conflicts_with(kind);
      }
      for (std::size_t i = 0; i < ours.granules.size(); ++i) {
        ours.granules[i] |= theirs.so_far.granules[i];
      }
      conflicts |= ours.of(AccessKind::atomic) & ours.conflicts_with(AccessKind::atomic);
    });
    return conflicts == 0;
  }

  // Adds all that it has recorded, for a region whose offsets count from `origin`.
  void list(U64 origin, int granule_shift, Accesses& accesses) {
    lines_.for_each([&](U64 index, const Line& line) {
      const auto add = [&](AccessKind kind, std::vector<AddressRange>& ranges) {
        for (const int granule : Lanes(line.so_far.of(kind))) {
          const U64 begin = origin + ((index * line_granules + granule) << granule_shift);
          if (ranges.empty() || ranges.back().end != begin) ranges.push_back({begin, begin});
          ranges.back().end += U64{1} << granule_shift;
        }
      };
      add(AccessKind::read, accesses.reads);
      add(AccessKind::write, accesses.writes);
      add(AccessKind::atomic, accesses.atomics);
    });
  }

 private:
  static constexpr U32 line_granules = 32;

  // A mask of a line's granules for each kind of access.
  struct Uses {
    std::array<U32, 3> granules{};

    U32 of(AccessKind kind) const { return granules[static_cast<std::size_t>(kind)]; }
    U32 conflicts_with(AccessKind kind) const {
      return of(AccessKind::write) | (kind == AccessKind::read ? 0 : of(AccessKind::read)) |
             (kind == AccessKind::atomic ? 0 : of(AccessKind::atomic));
    }
  };

  struct Line {
    U64 latest_block = 0;
    U32 latest_step = 0;
    Uses so_far;
    Uses before_latest_block;
    // Of the latest block since its last barrier; and those of them before the latest warp's.
    Uses since_barrier;
    Uses before_latest_warp;

    void begin(Turn turn) {
      const bool is_new_block = latest_block != turn.block;
      if (is_new_block) before_latest_block = so_far;
      if (is_new_block || latest_step / warp_size != turn.step / warp_size) since_barrier = {};
      before_latest_warp = since_barrier;
      latest_block = turn.block;
      latest_step = turn.step;
    }
  };

  WARPMARK_INLINE bool record_granules(U64 first, U32 count, AccessKind kind, Turn turn) {
    U32 conflicts = 0;
    while (count != 0) {
      const auto start = static_cast<U32>(first % line_granules);
      const U32 taken = std::min(count, line_granules - start);
      const auto granules = static_cast<U32>(((U64{1} << taken) - 1) << start);
      Line& line = lines_[first / line_granules];
      if (line.latest_step != turn.step || line.latest_block != turn.block) line.begin(turn);
      conflicts |= granules & (line.before_latest_block.conflicts_with(kind) |
                               line.before_latest_warp.conflicts_with(kind));
      line.so_far.granules[static_cast<std::size_t>(kind)] |= granules;
      line.since_barrier.granules[static_cast<std::size_t>(kind)] |= granules;
      first += taken;
      count -= taken;
    }
    return conflicts == 0;
  }

  PagedTable<Line> lines_;
};

}  // namespace warpmark::emulator
