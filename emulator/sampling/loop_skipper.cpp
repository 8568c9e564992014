#include "emulator/sampling/loop_skipper.h"

#include <algorithm>
#include <utility>

#include "emulator/execution/host_thread.h"
#include "emulator/execution/warp.h"

namespace warpmark::emulator {
namespace {

// The loops over a filter's sides are no longer, and looking at them would only cost time.
constexpr U64 first_look_turn = 4;
// A comparison may come before or after its counter's step, so it is known to within a turn.
constexpr U64 turns_left_to_run = 3;
constexpr U64 min_skipped_turns = 4;
// Where turns differ in length, one stands for at most this part of the loop.
constexpr U64 uneven_loop_parts = 8;
constexpr U64 max_turns_between_looks = 64;
constexpr U64 never = ~U64{0};

}  // namespace

void LoopSkipper::start_block(U64 warp_count) {
  progress_.resize(warp_count * kernel_.loops.size());
  for (Progress& progress : progress_) progress.visit = {};
}

void LoopSkipper::pass_checkpoint(Warp& warp, const Instruction& instruction, LaneMask lanes) {
  LoopSkipper& skipper = *warp.block.host_thread.skipper;
  const SampledKernel& kernel = skipper.kernel_;
  const auto& [loop, execute] =
      kernel.checkpoints[&instruction - kernel.program.instructions.data()];
  skipper.begin_turn(warp, loop, lanes);
  execute(warp, instruction, lanes);
}

void LoopSkipper::begin_turn(Warp& warp, std::size_t index, LaneMask lanes) {
  Progress* const of_warp = &progress_[warp.index() * kernel_.loops.size()];
  Progress& progress = of_warp[index];
  ++progress.turns;
  const CountedLoop& loop = kernel_.loops[index];
  if (!loop.can_skip) return;

  Visit& visit = progress.visit;
  const auto parent = kernel_.flow.loops()[index].parent;
  const U64 outer_turn = parent ? of_warp[*parent].turns : 0;
  const bool goes_on = visit.outer_turn == outer_turn && visit.lanes == lanes;
  if (visit.repeats_before != 0) {
    warp.repeats = std::exchange(visit.repeats_before, 0);
    if (goes_on) skip(warp, loop, progress, visit.turns_to_skip_after);
  }
  if (!goes_on) visit = {.outer_turn = outer_turn, .lanes = lanes, .next_look = first_look_turn};
  if (++visit.turns < visit.next_look) return;
  auto& sightings = progress.sightings;
  look(warp, loop, sightings.at(visit.turns - visit.next_look));
  if (visit.turns - visit.next_look + 1 < sightings.size()) return;

  const U64 ahead = turns_until_change(loop, progress);
  if (ahead < turns_left_to_run + min_skipped_turns) {
    // Ever more seldom, if nothing can be told.
    visit.next_look =
        visit.turns + (ahead == 0 ? std::min(visit.turns, max_turns_between_looks) : ahead);
    return;
  }
  U64 turns = ahead - turns_left_to_run;
  if (sightings[2].instructions - sightings[1].instructions !=
      sightings[1].instructions - sightings[0].instructions) {
    turns = std::min(turns, std::max(min_skipped_turns, (visit.turns + ahead) / uneven_loop_parts));
  }
  skipped_loops_.insert(index);
  skip(warp, loop, progress, turns / 2);
  visit.turns_to_skip_after = turns - turns / 2;
  visit.repeats_before = std::exchange(warp.repeats, warp.repeats * (turns + 1));
  visit.turns += turns;
  visit.next_look = visit.turns + 2;
}

void LoopSkipper::look(Warp& warp, const CountedLoop& loop, Sighting& sighting) const {
  sighting.instructions = warp.instructions_counted;
  sighting.values.clear();
  const auto add = [&](RowIndex row, bool is_wide) {
    LaneValues& values = sighting.values.emplace_back();
    for (int lane = 0; lane < warp_size; ++lane)
      values[lane] = read_bits(warp.rows(row), lane, is_wide);
  };
  for (const auto& [row, is_wide] : loop.counters) add(row, is_wide);
  for (const CountedLoop::Comparison& comparison : loop.comparisons) {
    const Instruction& instruction = kernel_.program.instructions[comparison.position];
    for (const int side : {0, 1})
      add(instruction.sources[side], instruction.source_type.size_bytes == 8);
  }
}

U64 LoopSkipper::turns_until_change(const CountedLoop& loop, const Progress& progress) const {
  const auto& sightings = progress.sightings;
  // Nothing if the last two steps differ.
  const auto step_of = [&](std::size_t value, int lane, U8 size_bytes) -> std::optional<S64> {
    const auto step_to = [&](std::size_t turn) {
      const U64 bits =
          sightings[turn].values[value][lane] - sightings[turn - 1].values[value][lane];
      return static_cast<S64>(extend(bits, {TypeKind::signed_integer, size_bytes}));
    };
    return step_to(1) == step_to(2) ? std::optional(step_to(2)) : std::nullopt;
  };
  U64 turns = never;
  for (const int lane : Lanes(progress.visit.lanes)) {
    std::size_t value = 0;
    for (const CountedLoop::Counter& counter : loop.counters) {
      if (!step_of(value++, lane, counter.is_wide ? 8 : 4)) return 0;
    }
    bool nears_end = false;
    for (const auto& [position, may_end_loop] : loop.comparisons) {
      const Type type = kernel_.program.instructions[position].source_type;
      const std::size_t left = std::exchange(value, value + 2);
      const auto left_step = step_of(left, lane, type.size_bytes);
      const auto right_step = step_of(left + 1, lane, type.size_bytes);
      if (!left_step || !right_step) return 0;
      const auto gap = static_cast<S64>(extend(sightings[2].values[left + 1][lane], type) -
                                        extend(sightings[2].values[left][lane], type));
      const auto closing = static_cast<S64>(static_cast<U64>(*left_step) - *right_step);
      if (closing == 0 || (gap != 0 && (gap < 0) != (closing < 0))) continue;
      const auto size_of = [](S64 number) {
        return number < 0 ? -static_cast<U64>(number) : number;
      };
      turns = std::min(turns, std::max<U64>(1, size_of(gap) / size_of(closing)));
      nears_end |= may_end_loop;
    }
    if (!nears_end) return 0;
  }
  return turns;
}

void LoopSkipper::skip(Warp& warp, const CountedLoop& loop, const Progress& progress, U64 turns) {
  for (std::size_t value = 0; const auto& [row, is_wide] : loop.counters) {
    for (const int lane : Lanes(progress.visit.lanes)) {
      const U64 step =
          progress.sightings[2].values[value][lane] - progress.sightings[1].values[value][lane];
      write_bits(warp.rows(row), lane, read_bits(warp.rows(row), lane, is_wide) + turns * step,
                 is_wide);
    }
    ++value;
  }
}

}  // namespace warpmark::emulator
