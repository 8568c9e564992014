#include "emulator/sampling/sampled_kernel.h"

#include <utility>

#include "emulator/linker/linker.h"
#include "emulator/sampling/dependence.h"
#include "emulator/sampling/loop_skipper.h"

namespace warpmark::emulator {

SampledKernel::SampledKernel(const ModuleSyntax& module, const Variables& variables,
                             const FunctionSyntax& kernel, HostVectors host_vectors)
    : program(link_kernel(module, variables, kernel, host_vectors, &operands)),
      checkpoints(program.instructions.size()),
      flow(program),
      loops(find_counted_loops(program, operands, flow)) {
  for (std::size_t loop = 0; loop < loops.size(); ++loop) {
    if (const auto position = loops[loop].checkpoint) {
      Handler& execute = program.instructions[*position].execute;
      checkpoints[*position] = {loop, std::exchange(execute, LoopSkipper::pass_checkpoint)};
    }
  }
  const std::vector<bool> is_independent = find_independent(program, operands, flow, {});
  for (std::size_t i = 0; i < operands.size(); ++i) {
    writes_by_values |= operands[i].may_write_global && (i >= flow.size() || !is_independent[i]);
  }
}

}  // namespace warpmark::emulator
