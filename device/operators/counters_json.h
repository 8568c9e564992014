#pragma once

#include "core/support/json.h"
#include "emulator/emulator.h"

namespace warpmark::emulator {

// Those that the estimate reads.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    Counters, warp_instructions, fp64_instructions, special_function_instructions,
    extra_machine_instructions, global_requests, global_sectors, ideal_global_sectors,
    shared_wavefronts, joined_wavefronts, global_atomics, uniform_atomics, atomics_per_sector,
    footprint_bytes, reread_bytes, longest_warp_instructions, longest_warp_global_loads,
    longest_warp_load_batches, longest_warp_barriers, instruction_mix, flops, tensor_core_flops)

}  // namespace warpmark::emulator
