#pragma once

// Cuts the long loops of a sampled block short.
//
// After three turns have shown how each counter moves, the warp jumps ahead to just before the next
// turn in which a comparison changes. One turn in the middle runs, and is counted for all that are
// skipped, which is exact even where the work grows evenly from turn to turn. The last turns always
// run, so an index that overflows or leaves its tensor there is seen.

#include <array>
#include <set>
#include <vector>

#include "emulator/sampling/sampled_kernel.h"

namespace warpmark::emulator {

class LoopSkipper {
 public:
  explicit LoopSkipper(const SampledKernel& kernel) : kernel_(kernel) {}

  void start_block(U64 warp_count);
  // Stands in for the handler of each checkpoint.
  static void pass_checkpoint(Warp& warp, const Instruction& instruction, LaneMask lanes);

  // So far, in any block.
  const std::set<std::size_t>& skipped_loops() const { return skipped_loops_; }

 private:
  using LaneValues = std::array<U64, warp_size>;

  struct Sighting {
    // Of each counter, and then of both sides of each comparison.
    std::vector<LaneValues> values;
    U64 instructions = 0;
  };

  // Of one warp since it entered one loop.
  struct Visit {
    U64 outer_turn = 0;
    LaneMask lanes = 0;
    U64 turns = 0;
    // The first of the next three turns to look at.
    U64 next_look = 0;
    // While the turn that stands for others runs.
    U64 turns_to_skip_after = 0;
    U64 repeats_before = 0;
  };

  struct Progress {
    // Of all visits.
    U64 turns = 0;
    Visit visit;
    std::array<Sighting, 3> sightings;
  };

  void begin_turn(Warp& warp, std::size_t index, LaneMask lanes);
  void look(Warp& warp, const CountedLoop& loop, Sighting& sighting) const;
  // 0 unless all moves in even steps, and towards the loop's end.
  U64 turns_until_change(const CountedLoop& loop, const Progress& progress) const;
  static void skip(Warp& warp, const CountedLoop& loop, const Progress& progress, U64 turns);

  const SampledKernel& kernel_;
  // By warp, and then by loop.
  std::vector<Progress> progress_;
  std::set<std::size_t> skipped_loops_;
};

}  // namespace warpmark::emulator
