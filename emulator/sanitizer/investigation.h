#pragma once

#include "emulator/memory/address_map.h"
#include "emulator/program/program.h"

namespace warpmark::emulator {

// Runs a launch and weighs what it noticed. A doubtful read matters if running again with the
// other value leaves global memory different. Memory ends as the first run left it.
LaunchReport run_and_investigate(const Program& program, const Launch& launch,
                                 const AddressMap& memory);

}  // namespace warpmark::emulator
