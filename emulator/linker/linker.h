#pragma once

// Turns one kernel and the functions that it calls into a Program. Each instruction is decoded here
// once, so that running it looks nothing up.

#include "emulator/memory/variables.h"
#include "emulator/program/program.h"
#include "emulator/ptx/syntax.h"

namespace warpmark::emulator {

struct Operands;

// Decodes a kernel and every function that it calls. Each kernel is linked apart, because the
// layout of shared memory depends on which variables it reaches. `operands`, unless it is null,
// gets an entry for each instruction.
Program link_kernel(const ModuleSyntax& module, const Variables& variables,
                    const FunctionSyntax& kernel, HostVectors host_vectors,
                    std::vector<Operands>* operands = nullptr);

// The instructions that may follow the one at `position`, counted from its function's `entry`.
std::vector<U32> successors_of(const Program& program, U32 entry, U32 position);

}  // namespace warpmark::emulator
