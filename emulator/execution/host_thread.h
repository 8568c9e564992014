#pragma once

// What one CPU thread keeps while it runs blocks: its counts, and its record of accesses. Threads
// share none of this, and are joined at the end, so that an access takes no lock.

#include <string>
#include <vector>

#include "emulator/execution/history.h"
#include "emulator/memory/address_map.h"
#include "emulator/tracking/global_screen.h"
#include "emulator/tracking/journal.h"
#include "emulator/tracking/plan.h"
#include "emulator/tracking/tally.h"

namespace warpmark::emulator {

class LoopSkipper;

// What stays the same when a launch runs again.
struct LaunchContext {
  const Program& program;
  const Launch& launch;
  const AddressMap& memory;
  Journal& journal;
  Plan& plan;

  bool watches_exactly(const Region& region) const {
    return plan.regions[region.index] == Watch::exact;
  }
  bool watches_any_exactly(Space space) const;
};

// An atomic whose result is not used, put off so that sums are made in the order of the blocks.
struct DeferredUpdate {
  // The first of its cluster.
  U64 block;
  std::byte* place;
  U64 operand;
  const Instruction* instruction;
};

// What one host thread gathers in one run of a launch.
class HostThread : public LaunchContext {
 public:
  struct Traffic {
    U64 read_sectors = 0;
    // With those of atomics.
    U64 written_sectors = 0;
    U64 atomics = 0;

    void add(const Traffic& other, U64 times = 1) {
      read_sectors += times * other.read_sectors;
      written_sectors += times * other.written_sectors;
      atomics += times * other.atomics;
    }
  };

  struct RegionUse {
    Traffic traffic;
    GlobalScreen screen;
    History history;
    // Some atomic on it has a result that is not used.
    bool gathers = false;
  };

  HostThread(const LaunchContext& context, const Replay* current_replay,
             LoopSkipper* loop_skipper = nullptr);

  // Then no race is looked for, and large regions are hollow.
  bool is_sampled() const { return skipper != nullptr; }
  // Notes that a read at the site could have given another value. True in a replay that is to try
  // one. Without `knows_other_value`, several kinds of garbage are tried.
  template <class Describe>
  bool doubts(AccessSite site, U64 block, bool knows_other_value, Describe describe) {
    if (replay != nullptr) return replay->sites.contains(site);
    keep_to_one_thread();
    evidence.may_read_garbage |= !knows_other_value;
    evidence.observe(site, Weight::doubtful, block, describe);
    return false;
  }
  Tally& tally_of(const Instruction& instruction) { return tallies[&instruction - code_]; }

  // Each of these changes the plan, and throws Replan unless the run so far would be the same.
  void start_watching(const Region& region);
  void keep_to_one_thread();
  void expect_blocks_to_wait();
  [[noreturn]] void watch_exactly(const Region& region) const;
  [[noreturn]] void use_granules_for(const Region& region, U32 access_bytes) const;

  // Takes in what another thread gathered. False if their blocks were not independent.
  bool absorb(HostThread& other);
  // Once every block has ended.
  LaunchReport finish();

  // Null in the first run.
  const Replay* replay;
  LoopSkipper* skipper;
  // Otherwise other threads are reading the plan.
  bool is_alone = true;
  // Otherwise nothing asks about `grid_ordering`.
  bool watches_global_exactly;
  // One more than there are instructions.
  std::vector<Tally> tallies;
  std::vector<RegionUse> regions;
  // Only the fields for the longest warp.
  Counters longest;
  GridOrdering grid_ordering;
  // At grid.sync(), one for each block.
  U64 grid_arrivals = 0;
  Evidence evidence;
  std::vector<DeferredUpdate> deferred_updates;
  std::string printed;
  // Where lanes read from, under an exact watch.
  LaneBytes values_read{};

 private:
  const Instruction* code_;
};

}  // namespace warpmark::emulator
