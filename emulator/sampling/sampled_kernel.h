#pragma once

#include <map>

#include "emulator/memory/variables.h"
#include "emulator/sampling/counted_loops.h"

namespace warpmark::emulator {

// A kernel linked for sampling, with what is known of it before it runs. Its loops' checkpoints
// report to the host thread's LoopSkipper.
struct SampledKernel {
  SampledKernel(const ModuleSyntax& module, const Variables& variables,
                const FunctionSyntax& kernel, HostVectors host_vectors);

  struct Checkpoint {
    std::size_t loop = 0;
    // What the instruction does by itself.
    Handler execute = nullptr;
  };

  // Both lists are indexed like the program's instructions.
  std::vector<Operands> operands;
  Program program;
  std::vector<Checkpoint> checkpoints;
  ControlFlow flow;
  std::vector<CountedLoop> loops;
  // Whether what it reads decides where, or whether, it writes global memory.
  bool writes_by_values = false;
};

}  // namespace warpmark::emulator
