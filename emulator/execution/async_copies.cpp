#include "emulator/execution/async_copies.h"

#include "emulator/execution/shared_memory.h"
#include "emulator/execution/warp.h"

namespace warpmark::emulator {
namespace {

// A warp with more in flight never waits, and its oldest are taken to have arrived.
constexpr std::size_t max_pending_copies = 4096;

CopyQueue& queue_of(Warp& warp) {
  std::vector<CopyQueue>& queues = warp.block.shared.copy_queues;
  if (warp.index() >= queues.size()) queues.resize(warp.index() + 1);
  return queues[warp.index()];
}

void finish(Warp& warp, PendingCopy& copy, LaneMask lanes) {
  SharedMemory& shared = warp.block.shared;
  for (const int lane : Lanes(lanes)) {
    shared.screen.finish_copy(copy.offsets[lane], copy.size_bytes, warp.index(), lane);
    if (shared.is_exact) finish_copy_in_history(warp, copy.offsets[lane], copy.size_bytes);
  }
  copy.lanes &= ~lanes;
}

template <class IsDue>
void finish_where(Warp& warp, LaneMask mask, IsDue is_due) {
  std::deque<PendingCopy>& copies = queue_of(warp).copies;
  for (PendingCopy& copy : copies) {
    LaneMask due = 0;
    for (const int lane : Lanes(copy.lanes & mask)) due |= is_due(copy, lane) ? lane_bit(lane) : 0;
    finish(warp, copy, due);
  }
  while (!copies.empty() && copies.front().lanes == 0) copies.pop_front();
}

}  // namespace

void queue_copy(Warp& warp, const Reach& reach) {
  CopyQueue& queue = queue_of(warp);
  if (queue.copies.size() == max_pending_copies) {
    finish(warp, queue.copies.front(), queue.copies.front().lanes);
    queue.copies.pop_front();
  }
  queue.copies.push_back({reach.offsets, queue.groups_committed, reach.lanes, reach.size_bytes});
}

void commit_copies(Warp& warp, LaneMask mask) {
  Row& committed = queue_of(warp).groups_committed;
  for (const int lane : Lanes(mask)) ++committed[lane];
}

void finish_copies(Warp& warp, LaneMask mask, U32 groups_left) {
  const Row& committed = queue_of(warp).groups_committed;
  finish_where(warp, mask, [&](const PendingCopy& copy, int lane) {
    return committed[lane] - copy.group[lane] > groups_left;
  });
}

void finish_all_copies(Warp& warp, LaneMask mask) {
  finish_where(warp, mask, [](const PendingCopy& /*copy*/, int /*lane*/) { return true; });
}

}  // namespace warpmark::emulator
