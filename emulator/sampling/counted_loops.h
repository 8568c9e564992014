#pragma once

// Finds the loops whose end can be worked out ahead, because they stop on integers that move in
// even steps. Turns of those can be skipped.

#include <span>
#include <vector>

#include "emulator/linker/operands.h"
#include "emulator/sampling/control_flow.h"

namespace warpmark::emulator {

struct CountedLoop {
  struct Counter {
    RowIndex row;
    bool is_wide;
  };
  struct Comparison {
    U32 position;
    // Otherwise it only steers within a turn.
    bool may_end_loop;
  };

  // The instruction before which each turn is noted. Nothing if there is no plain one at the top.
  std::optional<U32> checkpoint;
  bool can_skip = false;
  // Both kinds carry a value from turn to turn. Those of the second are wrong after a skip.
  std::vector<Counter> counters;
  std::vector<RowIndex> others;
  std::vector<Comparison> comparisons;
};

// Indexed like the loops of `flow`. The text shows only what may move in even steps, so whoever
// skips must also see that it does.
std::vector<CountedLoop> find_counted_loops(const Program& program,
                                            std::span<const Operands> operands,
                                            const ControlFlow& flow);

}  // namespace warpmark::emulator
