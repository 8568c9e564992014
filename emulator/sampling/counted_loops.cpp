#include "emulator/sampling/counted_loops.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace warpmark::emulator {
namespace {

class LoopReader {
 public:
  // `write_counts` are of each row, in the whole kernel.
  LoopReader(const Program& program, std::span<const Operands> operands, const ControlFlow& flow,
             const std::vector<U32>& write_counts, std::size_t index)
      : code_(program.instructions),
        operands_(operands),
        flow_(flow),
        write_counts_(write_counts),
        index_(index),
        loop_(flow.loops()[index]) {
    for (const U32 node : loop_.body) {
      for (const RowIndex row : operands[node].writes) writers_[row].push_back(node);
      read_.insert(operands[node].reads.begin(), operands[node].reads.end());
      read_.insert(code_[node].guard);
    }
    forget_constants();
    find_stepping();
  }

  CountedLoop read() {
    CountedLoop counted{.checkpoint = find_checkpoint()};
    counted.can_skip = counted.checkpoint && std::ranges::all_of(loop_.body, [&](U32 node) {
                         return !leaves_loop(node) || (code_[node].flow != Flow::indexed_branch &&
                                                       follow_exit(code_[node].guard));
                       });
    for (const auto& [row, writers] : writers_) {
      // It has a first value from before the loop.
      if (!read_.contains(row) || write_counts_[row] == writers.size()) continue;
      if (stepping_.contains(row)) {
        counted.counters.push_back({row, operands_[writers.front()].writes_wide});
      } else {
        counted.others.push_back(row);
      }
    }
    for (const U32 node : loop_.body) {
      if (compares_steps(node)) counted.comparisons.push_back({node, exit_tests_.contains(node)});
    }
    return counted;
  }

 private:
  bool is_constant(RowIndex row) const { return !writers_.contains(row); }
  bool moves_evenly(RowIndex row) const { return is_constant(row) || stepping_.contains(row); }

  // Its only one in the loop, if that has no guard.
  std::optional<U32> writer_of(RowIndex row) const {
    const std::vector<U32>& writers = writers_.at(row);
    if (writers.size() > 1 || code_[writers.front()].guard != zero_rows) return std::nullopt;
    return writers.front();
  }

  // The compiler leaves some work in a loop that gives the same in every turn.
  void forget_constants() {
    const auto is_constant_anyway = [&](const auto& entry) {
      const auto writer = writer_of(entry.first);
      return writer && write_counts_[entry.first] == 1 &&
             operands_[*writer].derivation != Derivation::outside &&
             std::ranges::all_of(operands_[*writer].reads,
                                 [&](RowIndex row) { return is_constant(row); });
    };
    while (std::erase_if(writers_, is_constant_anyway) > 0) {
    }
  }

  void find_stepping() {
    for (const auto& [row, writers] : writers_) {
      const auto writer = writer_of(row);
      if (writer && operands_[*writer].derivation == Derivation::stepping &&
          flow_.runs_once_each_turn(*writer, index_)) {
        stepping_.insert(row);
      }
    }
    const auto reads_another_kind = [&](RowIndex row) {
      return !std::ranges::all_of(operands_[writers_.at(row).front()].reads,
                                  [&](RowIndex source) { return moves_evenly(source); });
    };
    while (std::erase_if(stepping_, reads_another_kind) > 0) {
    }
  }

  bool compares_steps(U32 node) const {
    const Instruction& comparison = code_[node];
    return operands_[node].derivation == Derivation::comparison &&
           moves_evenly(comparison.sources[0]) && moves_evenly(comparison.sources[1]) &&
           !(is_constant(comparison.sources[0]) && is_constant(comparison.sources[1]));
  }

  bool leaves_loop(U32 node) const {
    return !std::ranges::all_of(flow_.successors(node), [&](U32 next) {
      return std::ranges::binary_search(loop_.body, next);
    });
  }

  // Notes the comparisons behind the predicate. False if anything else that changes is behind it.
  bool follow_exit(RowIndex predicate) {
    std::set<RowIndex> seen;
    for (std::vector pending{predicate}; !pending.empty();) {
      const RowIndex row = pending.back();
      pending.pop_back();
      if (moves_evenly(row) || !seen.insert(row).second) continue;
      const auto writer = writer_of(row);
      if (!writer || write_counts_[row] > 1) return false;
      if (compares_steps(*writer)) {
        exit_tests_.insert(*writer);
      } else if (operands_[*writer].derivation != Derivation::logic) {
        return false;
      }
      pending.insert(pending.end(), operands_[*writer].reads.begin(),
                     operands_[*writer].reads.end());
    }
    return true;
  }

  // Nothing before it in the turn may have read a counter.
  std::optional<U32> find_checkpoint() const {
    U32 node = loop_.header;
    while (code_[node].flow == Flow::barrier && flow_.innermost_loop(node + 1) == index_) ++node;
    const bool is_plain = (code_[node].flow == Flow::next || code_[node].flow == Flow::poll) &&
                          code_[node].guard == zero_rows;
    return is_plain && flow_.runs_once_each_turn(node, index_) ? std::optional(node) : std::nullopt;
  }

  const std::vector<Instruction>& code_;
  std::span<const Operands> operands_;
  const ControlFlow& flow_;
  const std::vector<U32>& write_counts_;
  std::size_t index_;
  const Loop& loop_;
  // Of the rows that change within the loop.
  std::map<RowIndex, std::vector<U32>> writers_;
  std::set<RowIndex> read_;
  std::set<RowIndex> stepping_;
  std::set<U32> exit_tests_;
};

}  // namespace

std::vector<CountedLoop> find_counted_loops(const Program& program,
                                            std::span<const Operands> operands,
                                            const ControlFlow& flow) {
  std::vector<U32> write_counts(program.row_count);
  for (const Operands& used : operands.first(flow.size())) {
    for (const RowIndex row : used.writes) ++write_counts[row];
  }
  std::vector<CountedLoop> loops;
  loops.reserve(flow.loops().size());
  for (std::size_t index = 0; index < flow.loops().size(); ++index) {
    CountedLoop loop = LoopReader(program, operands, flow, write_counts, index).read();
    // Only the turns of the loop around it tell when it is entered anew.
    if (const auto parent = flow.loops()[index].parent; parent && !loops[*parent].checkpoint) {
      loop = {};
    }
    loops.push_back(std::move(loop));
  }
  return loops;
}

}  // namespace warpmark::emulator
