#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "emulator/execution/shared_memory.h"
#include "emulator/execution/warp_scheduler.h"

namespace warpmark::emulator {

// Gives the warps of a block their turns, and runs its barriers. It serves many blocks in a row.
class BlockRunner {
 public:
  // Another thread may set `is_abandoned` to make `run` return.
  explicit BlockRunner(HostThread& host_thread, const std::atomic<bool>* is_abandoned = nullptr);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  ~BlockRunner() = default;

  void clear_registers();
  void start(U64 block);
  // False if the block has not ended, but seems to wait for another block. Throws Stop at a fault.
  bool run(U64 instruction_budget);

  // Of the instruction budget.
  U64 spent() const {
    return instructions_executed_ + context_.tensor_core_flops / tensor_core_flops_per_instruction;
  }
  U64 polls() const { return polls_; }
  // Throws Stop if `polls`, of this block and those that wait with it, are too many.
  void check_polls(U64 polls);

 private:
  // A warp arrives at a barrier when all its live lanes have. Warps are masks of their indices.
  struct Barrier {
    U32 arrivals = 0;
    U32 waiting_warps = 0;
    // 0 means the whole block.
    U32 expected_threads = 0;
  };

  // False if no warp could run.
  bool run_round();
  void retire(int index);
  void arrive(int index);
  void release_if_complete(Barrier& barrier);
  void order_accesses(U32 released_warps);
  U64 exited_warps_counted(const Barrier& barrier) const;
  template <class Action>
  void for_each_thread(U32 warp_mask, Action action);
  void reduce_predicates(U32 warp_mask);
  [[noreturn]] void fail_deadlock();
  [[noreturn]] void fail_endless();
  [[noreturn]] void fail_running(std::string_view what, std::string_view detail);

  SharedMemory shared_;
  BlockContext context_;
  const std::atomic<bool>* is_abandoned_;
  std::vector<WarpScheduler> warps_;
  std::array<Barrier, 16> barriers_;
  U32 live_warps_ = 0;
  U32 waiting_warps_ = 0;
  U64 instructions_executed_ = 0;
  U64 polls_ = 0;
};

}  // namespace warpmark::emulator
