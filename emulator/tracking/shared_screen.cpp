#include "emulator/tracking/shared_screen.h"

namespace warpmark::emulator {

// The slack lets a window start at the last granule.
SharedScreen::SharedScreen(U64 size_bytes, int granule_shift)
    : granule_shift_(granule_shift),
      stamps_((size_bytes >> granule_shift) + warp_size),
      readers_(stamps_.size()) {}

void SharedScreen::start_block() {
  std::ranges::fill(stamps_, 0);
  warp_stamps_ = {};
  period_ = 0;
  pass_barrier();
}

void SharedScreen::start_period() {
  period_ += period_step;
  if (period_ < copy_in_flight - 2 * period_step) return;
  // The periods have run out, so everything written so far becomes part of the first.
  for (U32& stamp : stamps_) {
    if (stamp != 0 && stamp != copy_in_flight) stamp = period_step;
  }
  warp_stamps_ = {};
  barrier_stamp_ = period_ = 2 * period_step;
}

void SharedScreen::pass_barrier() {
  start_period();
  barrier_stamp_ = period_;
  unsynchronised_warps_ = 0;
  if (first_read_byte_ < end_read_byte_) {
    std::fill(readers_.begin() + (first_read_byte_ >> granule_shift_),
              readers_.begin() + (end_read_byte_ >> granule_shift_), 0);
  }
  first_read_byte_ = ~U32{0};
  end_read_byte_ = 0;
}

void SharedScreen::start_warp_period(U32 warp) {
  start_period();
  warp_stamps_[warp] = period_;
  unsynchronised_warps_ &= ~(U32{1} << warp);
}

template <class Visit>
void SharedScreen::for_each_granule(const Reach& reach, Visit visit) const {
  const int shift = granule_shift_;
  const U32 count = reach.size_bytes >> shift;
  for (U32 i = 0; i < count; ++i) {
    for (const int lane : Lanes(reach.lanes)) visit((reach.offsets[lane] >> shift) + i, lane);
  }
}

bool SharedScreen::read_each_lane(const Reach& reach, U32 warp, std::optional<Exchange>& exchange) {
  bool is_clear = true;
  const U32 last_settled = barrier_stamp_ - 1;
  for_each_granule(reach, [&](U32 granule, int lane) {
    readers_[granule] |= U32{1} << warp;
    const U32 stamp = stamps_[granule];
    if (stamp - 1 < last_settled) return;
    if (stamp == 0 || is_strangers(stamp, warp)) {
      is_clear = false;
    } else if (stamp >= warp_stamps_[warp] && stamp % warp_size != static_cast<U32>(lane) &&
               !exchange) {
      exchange = {lane, stamp & thread_bits};
    }
  });
  return is_clear;
}

bool SharedScreen::write_each_lane(const Reach& reach, U32 warp, bool is_copy) {
  bool is_clear = true;
  const U32 first_stamp = stamp_of(warp, 0);
  for_each_granule(reach, [&](U32 granule, int lane) {
    is_clear &=
        !is_strangers(stamps_[granule], warp) && (readers_[granule] & ~(U32{1} << warp)) == 0;
    stamps_[granule] = is_copy ? copy_in_flight : first_stamp + lane;
  });
  return is_clear;
}

bool SharedScreen::update_atomically(const Reach& reach, U32 warp) {
  bool is_clear = true;
  for_each_granule(reach, [&](U32 granule, int /*lane*/) {
    U32& stamp = stamps_[granule];
    const bool follows_write = stamp >= barrier_stamp_ && (stamp & atomic_bit) == 0;
    is_clear &= stamp != 0 && stamp != copy_in_flight &&
                !(follows_write && is_strangers(stamp, warp)) &&
                (readers_[granule] & ~(U32{1} << warp)) == 0;
    // The plain write must stay visible to the next warp's update.
    if (!follows_write) stamp = period_ + atomic_bit;
  });
  return is_clear;
}

void SharedScreen::finish_copy(U32 offset, U32 size_bytes, U32 warp, int lane) {
  unsynchronised_warps_ |= U32{1} << warp;
  for (U32 granule = offset >> granule_shift_; granule < (offset + size_bytes) >> granule_shift_;
       ++granule) {
    if (stamps_[granule] == copy_in_flight) stamps_[granule] = stamp_of(warp, lane);
  }
}

}  // namespace warpmark::emulator
