#pragma once

// Draws inputs and weights on the process's device, from a seed alone.

#include <cstdint>

#include "reference/loaded_problem.h"
#include "reference/round_plan.h"

namespace warpmark {

Tensors draw_inputs(const LoadedProblem& problem, InputFamily family, std::uint64_t seed);

// One that the problem declares, and does not draw itself.
at::Tensor draw_input(const LoadedProblem& problem, const Input& input, InputFamily family,
                      std::uint64_t seed);

// Draws those that `weights` lacks. Under `strict` every one is random, so that no step of the
// computation is a no-op. Otherwise they have PyTorch's default distributions.
Weights::Map draw_weights(const LoadedProblem& problem, Protocol protocol, std::uint64_t seed,
                          Weights::Map weights = {});

// Scales the biases, in place, to match faint or huge inputs. Other families change nothing.
Weights::Map scaled_for(InputFamily family, const Problem& problem, Weights::Map weights);

}  // namespace warpmark
