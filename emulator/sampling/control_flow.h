#pragma once

// The shape of a kernel's own code, without the functions that it calls. A node is an instruction.

#include <optional>
#include <vector>

#include "emulator/program/program.h"

namespace warpmark::emulator {

using Graph = std::vector<std::vector<U32>>;

// Which nodes lie on every path from a graph's root to another node.
class Dominators {
 public:
  Dominators(const Graph& successors, const Graph& predecessors, U32 root);

  // Nothing for the root, and for a node that it does not reach.
  std::optional<U32> nearest(U32 node) const;
  bool dominates(U32 upper, U32 lower) const;

 private:
  std::vector<U32> nearest_;
  // In a walk of their tree, where each node comes, and where those below it end.
  std::vector<U32> first_;
  std::vector<U32> end_;
};

struct Loop {
  U32 header = 0;
  // The nodes that jump back to the header.
  std::vector<U32> latches;
  // Sorted, with those of inner loops.
  std::vector<U32> body;
  std::optional<std::size_t> parent;
};

class ControlFlow {
 public:
  explicit ControlFlow(const Program& program);

  // Of instructions. One more node stands for the kernel's end.
  U32 size() const { return static_cast<U32>(successors_.size() - 1); }
  const std::vector<U32>& successors(U32 node) const { return successors_[node]; }

  // Outer ones first.
  const std::vector<Loop>& loops() const { return loops_; }
  std::optional<std::size_t> innermost_loop(U32 node) const { return innermost_loops_[node]; }
  bool runs_once_each_turn(U32 node, std::size_t loop) const;

  // The nodes that run or not by the way that `branch` goes.
  std::vector<U32> decided_by(U32 branch) const;

 private:
  void find_loops();

  Graph successors_;
  Graph predecessors_;
  Dominators from_entry_;
  Dominators from_end_;
  std::vector<Loop> loops_;
  std::vector<std::optional<std::size_t>> innermost_loops_;
};

}  // namespace warpmark::emulator
