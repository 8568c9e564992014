#include "emulator/sampling/dependence.h"

#include <algorithm>
#include <utility>

namespace warpmark::emulator {

// A register is unknown everywhere if it is so anywhere. That loses little, since the compiler
// gives nearly every value a register of its own.
std::vector<bool> find_independent(const Program& program, std::span<const Operands> operands,
                                   const ControlFlow& flow, std::span<const RowIndex> spoilt) {
  std::vector<bool> is_unknown(program.row_count);
  for (const RowIndex row : spoilt) is_unknown[row] = true;
  const auto has_unknown = [&](const std::vector<RowIndex>& rows) {
    return std::ranges::any_of(rows, [&](RowIndex row) { return is_unknown[row]; });
  };
  std::vector<bool> may_not_run(flow.size());
  std::vector<bool> is_followed(flow.size());
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (U32 node = 0; node < flow.size(); ++node) {
      const Operands& used = operands[node];
      if (is_unknown[program.instructions[node].guard]) may_not_run[node] = true;
      const bool gives_unknown =
          may_not_run[node] || used.derivation == Derivation::outside || has_unknown(used.reads);
      for (const RowIndex row : used.writes) {
        if (gives_unknown && !is_unknown[row]) is_unknown[row] = has_changed = true;
      }
      const bool steers = flow.successors(node).size() > 1 && !is_followed[node] &&
                          (is_unknown[program.instructions[node].guard] || has_unknown(used.reads));
      if (!steers) continue;
      is_followed[node] = has_changed = true;
      for (const U32 decided : flow.decided_by(node)) may_not_run[decided] = true;
    }
  }
  std::vector<bool> is_independent(flow.size());
  for (U32 node = 0; node < flow.size(); ++node) {
    is_independent[node] = !may_not_run[node] && !has_unknown(operands[node].address_reads);
  }
  return is_independent;
}

}  // namespace warpmark::emulator
