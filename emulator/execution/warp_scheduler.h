#pragma once

// Chooses which lanes of a warp run next. Lanes that have branched apart run as separate groups,
// and join again where they reach the same instruction.

#include <array>
#include <span>

#include "emulator/execution/warp.h"

namespace warpmark::emulator {

struct Tally;
class SharedScreen;

// Where blocks are known to wait, this many fruitless polls are taken for a wait for the grid.
inline constexpr U32 idle_polls_in_grid_sync = 2;

// Runs one warp's lanes. Each has its own position in the program; those at the instruction of
// lowest rank run together, so lanes that have diverged meet again where their paths join.
class WarpScheduler {
 public:
  WarpScheduler(BlockContext& context, U32 index_in_block);

  void start_block();
  // Goes on until no lane can, the lanes seem to be waiting for another thread, or the turn has
  // been long. Returns the number of instructions executed.
  U64 run();

  // In the latest turn.
  U32 polls() const { return polls_; }
  bool can_run() const { return runnable_ != 0; }
  LaneMask live() const { return live_; }
  LaneMask at_barrier() const { return at_barrier_; }
  int next_lane_to_run() const { return first_lane(runnable_); }
  // Only for live lanes.
  const Instruction& instruction_of(int lane) const;
  // Both only when all live lanes are at barriers.
  bool all_wait_at_barrier(U32 id);
  void leave_barrier();

  Warp& warp() { return warp_; }

 private:
  // Lanes at one instruction. Every live lane is in one group, except while it runs.
  struct Group {
    const Instruction* next;
    LaneMask lanes;
  };

  std::span<Group> groups() { return {groups_.data(), group_count_}; }
  void place(LaneMask lanes, const Instruction* next);
  void lift(LaneMask lanes);
  // Takes out the lanes to run next, which go on until they reach `rank_limit`, where others are.
  Group choose_path(U32& rank_limit);
  // False if the path gave way to other threads.
  bool run_path(Group path, U32 rank_limit);
  void count_stretch(const Instruction* first, const Instruction* end, LaneMask lanes);
  bool seems_to_spin() const;
  void redirect(const Instruction& instruction, LaneMask lanes);
  void follow_branch_table(const Instruction& instruction, LaneMask lanes);
  bool try_collective(const Instruction& instruction, LaneMask lanes);
  void complete_collectives();

  Warp warp_;
  const Instruction* code_;
  Tally* tallies_;
  SharedScreen* screen_;
  LaneMask live_ = 0;
  LaneMask runnable_ = 0;
  LaneMask at_barrier_ = 0;
  LaneMask at_collective_ = 0;
  // Runnable lanes that let the others go first.
  LaneMask giving_way_ = 0;
  U32 polls_ = 0;
  // The count of instructions at which the turn ends.
  U64 end_of_turn_ = 0;
  std::size_t group_count_ = 0;
  std::array<Group, warp_size> groups_{};
};

}  // namespace warpmark::emulator
