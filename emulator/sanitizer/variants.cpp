#include "emulator/sanitizer/variants.h"

#include <algorithm>

#include "emulator/execution/grid.h"

namespace warpmark::emulator {
namespace {

struct UndoneRun {
  LaunchReport report;
  Journal::Changes changes;
};

UndoneRun run_and_undo(const Program& program, const Launch& launch, const AddressMap& memory) {
  Journal journal(memory);
  Plan plan = first_plan(launch, memory);
  GridRun run = run_grid({program, launch, memory, journal, plan}, nullptr);
  return {std::move(run.report), journal.undo()};
}

void put_in_place(const Variant& variant, const AddressMap& memory, Journal& journal) {
  for (const OtherByte& byte : variant.bytes) {
    const Region* region = memory.find(byte.address, 1);
    if (region == nullptr || region->is_freed || region->space != Space::global) continue;
    const U64 offset = byte.address - region->address;
    if (region->host[offset] != byte.actual) continue;
    journal.open(*region);
    journal.save(*region, offset, offset + 1);
    region->host[offset] = byte.other;
  }
}

const std::byte* page_after(const Journal::Changes& changes, std::byte* page) {
  const auto changed = changes.find(page);
  return changed == changes.end() ? page : changed->second.data();
}

}  // namespace

std::vector<OtherByte> differences(const AddressMap& memory, const Journal::Changes& actual,
                                   const Journal::Changes& other) {
  std::vector<OtherByte> bytes;
  for (const Region& region : memory.regions()) {
    if (region.space != Space::global || region.is_freed ||
        region.address == grid_workspace_address) {
      continue;
    }
    for (U64 start = 0; start < region.size_bytes; start += Journal::page_bytes) {
      const std::byte* ours = page_after(actual, region.host + start);
      const std::byte* theirs = page_after(other, region.host + start);
      if (ours == theirs) continue;
      for (U64 i = 0; i < std::min(Journal::page_bytes, region.size_bytes - start); ++i) {
        if (ours[i] == theirs[i]) continue;
        if (bytes.size() == max_variant_bytes) return bytes;
        bytes.push_back({region.address + start + i, ours[i], theirs[i]});
      }
    }
  }
  return bytes;
}

Launch with_replay_budget(Launch launch, const Counters& first_run) {
  const U64 spent =
      first_run.warp_instructions + first_run.tensor_core_flops / tensor_core_flops_per_instruction;
  launch.block_instruction_budget = std::min(launch.block_instruction_budget, 4 * spent + 100'000);
  return launch;
}

void follow_variants(const Program& program, const Launch& launch, const AddressMap& memory,
                     std::span<Variant* const> variants) {
  const UndoneRun actual = run_and_undo(program, launch, memory);
  if (actual.report.fault) return;
  const Launch replay = with_replay_budget(launch, actual.report.counters);
  for (Variant* variant : variants) {
    Journal journal(memory);
    put_in_place(*variant, memory, journal);
    UndoneRun other = run_and_undo(program, replay, memory);
    // Adds the pages that differed beforehand, unless the launch has changed them.
    other.changes.merge(journal.undo());
    *variant = {.bytes = differences(memory, actual.changes, other.changes),
                .faults = other.report.fault.has_value()};
  }
}

}  // namespace warpmark::emulator
