#include "core/problem_description.h"

#include <fmt/ranges.h>

#include "core/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(TensorDescription, name, shape, dtype, is_scalar)
WARPMARK_DEFINE_JSON(ProblemDescription, dims, inputs, weights, outputs, why_no_outputs,
                     unused_weights, working_bytes, has_epsilon, works_at_any_scale,
                     multiplies_matrices, convolves, source, full_dims, full_inputs, full_weights,
                     twin, argument_layout, changes_inputs, keeps_state, draws_random)

std::string ProblemDescription::signature() const {
  std::vector<std::string> parameters;
  parameters.reserve(inputs.size() + 1);
  for (const TensorDescription& input : inputs) {
    parameters.push_back((input.is_scalar ? "double " : "torch::Tensor ") + input.name);
  }
  if (!weights.empty()) parameters.emplace_back("const warpmark::Weights& w");
  return fmt::format("{} forward({})",
                     outputs.size() > 1 ? "std::vector<torch::Tensor>" : "torch::Tensor",
                     fmt::join(parameters, ", "));
}

std::string format_shape(const std::vector<std::int64_t>& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

}  // namespace warpmark
