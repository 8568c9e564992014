#pragma once

// The exact check: each granule remembers who used it, and each lane's access is compared with
// that.

#include "emulator/execution/memory_access.h"
#include "emulator/memory/address_map.h"
#include "emulator/memory/paged_table.h"
#include "emulator/tracking/async_screen.h"
#include "emulator/tracking/evidence.h"

namespace warpmark::emulator {

class HostThread;
struct BlockContext;

enum class Strength : U8 {
  // There was no such access.
  absent,
  plain,
  // Volatile or atomic. Two such accesses do not race.
  strong,
  // An atomic other than a sum. Loops around these start from a plain read, which may be stale.
  converging,
};

struct Visit {
  U32 time = 0;
  U32 block = 0;
  U32 source_line : 18 = 0;
  // A strong write that others may rightly see late, as a flag is and data is not.
  U32 is_signal : 1 = 0;
  // By wgmma or a bulk copy.
  U32 is_async : 1 = 0;
  U32 thread : 10 = 0;
  U32 strength : 2 = 0;

  bool is(Strength wanted) const { return strength == static_cast<U32>(wanted); }
  explicit operator bool() const { return !is(Strength::absent); }
};

struct GranuleHistory {
  // The latest plain write, and the latest strong one.
  Visit write;
  Visit update;
  // A write that raced with one of those, and so may have come last.
  Visit rival;
  // By two different parties, the latest first.
  std::array<Visit, 2> reads;
  // Without a rival, see `has_late_value`.
  U32 rival_value = 0;
  U32 previous_value = 0;
  // Of the instruction that wrote last.
  U32 write_rank = 0;
  bool is_initialised = false;
  bool was_initialised = false;
  bool is_being_copied = false;
  // In a replay: an atomic was given an older value, and `rival_value` is still to arrive.
  bool has_late_value = false;
};

using History = PagedTable<GranuleHistory>;

// Checks the lanes of one access to one region. Offsets are from the region's origin.
class HistoryCheck {
 public:
  // `owner` has the shared memory that is reached.
  HistoryCheck(Warp& warp, const Access& access, const Region& region, BlockContext& owner);

  // `value` holds what the lane reads, which a replay may change.
  void read(int lane, U64 offset, std::byte* value);
  // Both come before `memory` changes.
  void write(int lane, U64 offset, const std::byte* memory, const std::byte* value);
  void update(int lane, U64 offset, std::byte* memory);

 private:
  template <class Check>
  void for_each_granule(int lane, U64 offset, Check check);
  U32 load(const std::byte* bytes) const;
  void store(std::byte* bytes, U32 value) const;
  bool has_async_hazard(HazardKind kind) const { return async_ && async_->kind == kind; }
  bool uses_result() const;
  U64 party_of(const Visit& visit) const;
  GridOrdering::Precedence order_of(const Visit& earlier) const;
  // Of a write. A read needs no fence to stay ahead of a signal.
  bool is_over(const Visit& earlier) const;
  bool races_with(const Visit& earlier, bool is_read = false) const;
  bool is_signal(const Visit& last_update) const;
  bool may_miss_update(const GranuleHistory& granule) const;
  U32 doubt_update(const GranuleHistory& granule, U32 value);
  U64 key_of(const Visit& read) const;

  U32 read_granule(GranuleHistory& granule, U32 value);
  U32 check_read(GranuleHistory& granule, U32 value);
  void check_earlier_reads(GranuleHistory& granule, U32 old_value, U32 new_value);
  void write_granule(GranuleHistory& granule, U32 old_value, U32 new_value);
  // The value to go on with: if the site is on replay, `other_value` or else garbage.
  template <class Describe>
  U32 doubt(AccessSite site, U32 value, std::optional<U32> other_value, Describe describe);
  std::string describe_race(const Visit& visit, std::string_view verb, const Visit& write) const;
  std::string describe_overwriting(const Visit& read) const;
  std::string describe_read(std::string_view what, std::string_view detail) const;

  Warp& warp_;
  HostThread& host_thread_;
  const Access& access_;
  const Region& region_;
  BlockContext& owner_;
  bool is_shared_;
  HazardKind race_;
  int granule_shift_;
  History& history_;
  // The lane and granule at hand.
  Visit visit_;
  U64 offset_ = 0;
  std::optional<AsyncHazard> async_;
  // In a replay that takes the owner to have exited.
  bool finds_owner_gone_ = false;
};

// A copy counts as written when its thread has waited for it.
void finish_copy_in_history(Warp& warp, U32 offset, U32 size_bytes);

// At the end of a run, notes the granules of global memory that racing writes left in dispute.
void observe_disputed_granules(HostThread& host_thread, const Region& region);

}  // namespace warpmark::emulator
