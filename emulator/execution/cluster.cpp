#include "emulator/execution/cluster.h"

#include "emulator/execution/shared_memory.h"

namespace warpmark::emulator {

Cluster::Cluster(const HostThread& host_thread)
    : is_ordered(!host_thread.is_sampled() && (host_thread.program.uses_async_proxy ||
                                               host_thread.watches_any_exactly(Space::shared))) {}

void Cluster::start() {
  awaited_warps_ = live_warps_ = static_cast<U32>(blocks.size() * blocks.front()->warps.size());
  phases_ = 0;
  if (!is_ordered) return;
  ordering.reset(live_warps_);
  flags.clear();
  barrier_ = {};
  arrival_barriers_.clear();
}

bool Cluster::holds(const std::byte* place) const {
  return std::ranges::any_of(blocks,
                             [&](const BlockContext* block) { return block->shared.holds(place); });
}

ArrivalRecord& Cluster::record_of(const std::byte* barrier) {
  const auto [entry, is_new] = arrival_barriers_.try_emplace(barrier);
  if (is_new) entry->second.next = {ordering.add_slot(), 1};
  return entry->second;
}

void Cluster::arrive(Warp& warp) {
  release_to_cluster(warp, barrier_.released);
  count_arrival(warp);
}

void Cluster::count_arrival(Warp& warp) {
  if (warp.cluster_arrivals > phases_) return;
  warp.cluster_arrivals = phases_ + 1;
  if (--awaited_warps_ != 0) return;
  awaited_warps_ = live_warps_;
  barrier_.completed = barrier_.released;
  ++phases_;
}

void Cluster::pass_barrier(Warp& warp) {
  warp.cluster_waits = phases_;
  acquire_from_cluster(warp, barrier_.completed);
}

void Cluster::retire(Warp& warp) {
  --live_warps_;
  if (warp.block.launch.cluster) release_to_cluster(warp, barrier_.released);
  count_arrival(warp);
}

void release(Warp& warp, Clock& into) {
  BlockContext& block = warp.block;
  if (block.cluster.is_ordered) block.cluster.ordering.release(warp.index_in_cluster(), into);
  if (block.host_thread.watches_global_exactly)
    block.host_thread.grid_ordering.release_within_block({block.number, warp.index()});
}

void acquire(Warp& warp, const Clock& from) {
  BlockContext& block = warp.block;
  if (block.cluster.is_ordered) block.cluster.ordering.acquire(warp.index_in_cluster(), from);
  if (block.host_thread.watches_global_exactly)
    block.host_thread.grid_ordering.acquire_within_block({block.number, warp.index()});
}

void release_to_cluster(Warp& warp, Clock& into) {
  release(warp, into);
  BlockContext& block = warp.block;
  if (!block.host_thread.watches_global_exactly || block.cluster.blocks.size() == 1) return;
  block.host_thread.grid_ordering.fence(block.number);
  block.host_thread.grid_ordering.signal(block.number);
}

void acquire_from_cluster(Warp& warp, const Clock& from) {
  acquire(warp, from);
  BlockContext& block = warp.block;
  if (block.host_thread.watches_global_exactly && block.cluster.blocks.size() > 1)
    block.host_thread.grid_ordering.acquire(block.number);
}

void pass_fence(Warp& warp, const Instruction& fence) {
  BlockContext& block = warp.block;
  release(warp, block.cluster.flags);
  if (block.host_thread.watches_global_exactly && !fence.has_block_scope)
    block.host_thread.grid_ordering.fence(block.number);
}

std::optional<U32> rank_reached(const Program& program, U64 offset) {
  const U64 rank = offset / block_window_bytes - 1;
  if (!program.maps_addresses || rank > max_cluster_blocks) return std::nullopt;
  return static_cast<U32>(rank);
}

// No value means anything in a sample, so there a block stands in for the others.
U32 offset_in_block(const Warp& warp, U32 offset, U32 rank) {
  const BlockContext& block = warp.block;
  if (rank_reached(block.program, offset)) offset %= block_window_bytes;
  const bool is_own = block.host_thread.is_sampled() ? rank < block.launch.cluster_shape().volume()
                                                     : rank == block.rank;
  return is_own ? offset : offset + (std::min(rank, max_cluster_blocks) + 1) * block_window_bytes;
}

}  // namespace warpmark::emulator
