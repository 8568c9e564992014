#include "emulator/tracking/tally.h"

#include <map>

namespace warpmark::emulator {
namespace {

template <class Sums>
void add_events(Sums& sums, const Tally& tally, U64 times = 1) {
  sums.divergent_branches += times * tally.divergent_branches;
  sums.global_requests += times * tally.global_requests;
  sums.global_requested_bytes += times * tally.global_requested_bytes;
  sums.global_sectors += times * tally.global_sectors;
  sums.ideal_global_sectors += times * tally.ideal_global_sectors;
  sums.global_atomics += times * tally.global_atomics;
  sums.uniform_atomics += times * tally.uniform_atomics;
  sums.joined_wavefronts += times * tally.joined_wavefronts;
  sums.shared_requests += times * tally.shared_requests;
  sums.shared_wavefronts += times * tally.shared_wavefronts;
  sums.ideal_shared_wavefronts += times * tally.ideal_shared_wavefronts;
}

void add_issues(Counters& counters, const Instruction& instruction, U64 issues, U64 lanes) {
  const InstructionClass kind = instruction.instruction_class;
  counters.warp_instructions += issues;
  counters.extra_machine_instructions += issues * instruction.extra_machine_instructions;
  counters.active_lanes += lanes;
  counters.instruction_mix[static_cast<std::size_t>(kind)] += issues;
  if (instruction.unit == Unit::fp64) counters.fp64_instructions += issues;
  if (instruction.unit == Unit::special_function) counters.special_function_instructions += issues;
  if (instruction.flow == Flow::branch || instruction.flow == Flow::indexed_branch) {
    counters.branches += issues;
  }
  (kind == InstructionClass::tensor_core ? counters.tensor_core_flops : counters.flops) +=
      lanes * instruction.flops_per_lane;
}

}  // namespace

void Tally::add(const Tally& other, U64 times) {
  issue_step += times * other.issue_step;
  lane_step += times * other.lane_step;
  add_events(*this, other, times);
}

void report_tallies(const Program& program, std::span<const Tally> tallies, LaunchReport& report) {
  std::map<U32, Counters> lines;
  U64 issues = 0;
  U64 lanes = 0;
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    issues += tallies[i].issue_step;
    lanes += tallies[i].lane_step;
    if (issues == 0) continue;
    const Instruction& instruction = program.instructions[i];
    for (Counters* counters : {&report.counters, &lines[instruction.source_line]}) {
      add_issues(*counters, instruction, issues, lanes);
      add_events(*counters, tallies[i]);
    }
  }
  for (const auto& [line, counters] : lines) report.lines.push_back({line, counters});
}

}  // namespace warpmark::emulator
