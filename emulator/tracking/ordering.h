#pragma once

// Which accesses of one warp come before another's. A release is matched with any later acquire,
// whatever its address. That can hide a race but never invents one, and takes a few numbers for
// each warp where vector clocks would take thousands.

#include "emulator/memory/paged_table.h"
#include "emulator/program/lanes.h"

namespace warpmark::emulator {

class OrderingClock {
 public:
  U32 now() const { return now_; }
  void synchronise_all() { all_synchronised_at_ = tick(); }

 protected:
  U32 tick() { return now_ == end_of_time ? now_ : ++now_; }
  bool is_over_for_all(U32 time) const {
    return time < all_synchronised_at_ || now_ == end_of_time;
  }
  void restart() { now_ = all_synchronised_at_ = 0; }

 private:
  static constexpr U32 end_of_time = ~U32{0};

  U32 now_ = 0;
  U32 all_synchronised_at_ = 0;
};

// For global memory. Between blocks, what one warp releases or acquires counts for all of them.
class GridOrdering : public OrderingClock {
 public:
  struct WarpPlace {
    U64 block;
    U32 warp;
  };

  enum class Precedence : U8 { none, unfenced, sure };

  void pass_barrier(U64 block) { blocks_[block].barrier_at = tick(); }
  void release_within_block(WarpPlace place) { party_at(place).released_at = tick(); }
  void acquire_within_block(WarpPlace place) { party_at(place).acquired_at = tick(); }

  // An atomic or a volatile write may be seen before the writes ahead of it, unless a fence lies
  // between.
  void signal(U64 block) {
    Block& signalling = blocks_[block];
    signalling.signalled_at = tick();
    signalling.published_at = signalling.fenced_at;
  }
  void fence(U64 block) { blocks_[block].fenced_at = tick(); }
  void acquire(U64 block) { blocks_[block].acquired_at = tick(); }

  // Whether the block has passed a fence and then a signal since `time`.
  bool has_published(U64 block, U32 time) { return time < blocks_[block].published_at; }
  // Whether its next signal comes straight after a fence.
  bool is_about_to_publish(U64 block) {
    const Block& fenced = blocks_[block];
    return fenced.fenced_at > fenced.signalled_at;
  }

  // Of what `earlier` did at `time`, for `later`.
  Precedence order_of(WarpPlace earlier, U32 time, WarpPlace later) {
    if (is_over_for_all(time)) return Precedence::sure;
    const Block first = blocks_[earlier.block];
    if (earlier.block == later.block) {
      const bool is_over =
          earlier.warp == later.warp || time < first.barrier_at ||
          (time < party_at(earlier).released_at && time < party_at(later).acquired_at);
      return is_over ? Precedence::sure : Precedence::none;
    }
    if (time >= blocks_[later.block].acquired_at) return Precedence::none;
    if (time < first.published_at) return Precedence::sure;
    return time < first.signalled_at ? Precedence::unfenced : Precedence::none;
  }

 private:
  struct Party {
    U32 released_at = 0;
    U32 acquired_at = 0;
  };

  struct Block {
    U32 barrier_at = 0;
    U32 signalled_at = 0;
    U32 fenced_at = 0;
    // The latest fence that a signal has followed.
    U32 published_at = 0;
    U32 acquired_at = 0;
  };

  Party& party_at(WarpPlace place) { return warps_[place.block * warp_size + place.warp]; }

  PagedTable<Block> blocks_;
  PagedTable<Party> warps_;
};

}  // namespace warpmark::emulator
