#pragma once

// A sampled launch reads values that mean nothing. This tells which instructions would do the same
// whatever those were, so that only their faults are held against the kernel.

#include <span>
#include <vector>

#include "emulator/linker/operands.h"
#include "emulator/sampling/control_flow.h"

namespace warpmark::emulator {

// For each of the kernel's own instructions: whether neither its running nor its address depends on
// what comes from memory, or on the `spoilt` registers. In doubt, it does depend on them.
std::vector<bool> find_independent(const Program& program, std::span<const Operands> operands,
                                   const ControlFlow& flow, std::span<const RowIndex> spoilt);

}  // namespace warpmark::emulator
