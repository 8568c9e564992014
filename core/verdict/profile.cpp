#include "core/verdict/profile.h"

#include "core/support/json.h"

namespace warpmark {

KernelCounters& KernelCounters::operator+=(const KernelCounters& other) {
  warp_instructions += other.warp_instructions;
  lane_instructions += other.lane_instructions;
  branches += other.branches;
  divergent_branches += other.divergent_branches;
  global_requested_bytes += other.global_requested_bytes;
  global_sectors += other.global_sectors;
  excess_sectors += other.excess_sectors;
  shared_wavefronts += other.shared_wavefronts;
  conflict_wavefronts += other.conflict_wavefronts;
  return *this;
}

WARPMARK_DEFINE_JSON(KernelCounters, warp_instructions, lane_instructions, branches,
                     divergent_branches, global_requested_bytes, global_sectors, excess_sectors,
                     shared_wavefronts, conflict_wavefronts)
WARPMARK_DEFINE_JSON(LineProfile, line, counters)
WARPMARK_DEFINE_JSON(Roofline, bytes, flops, memory_us, compute_us)

// Apart from the optional fields, which nlohmann/json takes only from version 3.12.
namespace required {
WARPMARK_DEFINE_JSON(KernelProfile, name, symbol, is_own, grid, block, launches, time_us, registers,
                     shared_bytes, spill_store_bytes, spill_load_bytes, occupancy, occupancy_limit,
                     memory_bytes, flops, tensor_core_flops, instruction_mix, lines, diagnosis)
WARPMARK_DEFINE_JSON(OperatorProfile, name, calls, flops, bytes)
}  // namespace required

void to_json(Json& json, const KernelProfile& kernel) {
  required::to_json(json, kernel);
  json["counters"] = or_null(kernel.counters);
  if (kernel.is_triton) json["is_triton"] = true;
}

void from_json(const Json& json, KernelProfile& kernel) {
  required::from_json(json, kernel);
  kernel.counters = optional_field<KernelCounters>(json, "counters");
  kernel.is_triton = json.value("is_triton", false);
}

void to_json(Json& json, const OperatorProfile& op) {
  required::to_json(json, op);
  json["time_us"] = or_null(op.time_us);
}

void from_json(const Json& json, OperatorProfile& op) {
  required::from_json(json, op);
  op.time_us = optional_field<double>(json, "time_us");
}

WARPMARK_DEFINE_JSON(CallProfile, kernels, operators, omitted)
WARPMARK_DEFINE_JSON(Profile, counter_source, notes, answer, reference, roofline, diagnosis)

}  // namespace warpmark
