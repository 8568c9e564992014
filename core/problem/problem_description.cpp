#include "core/problem/problem_description.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(TensorDescription, name, shape, dtype, is_scalar)

namespace {

// All but `full`.
struct OneSize : ProblemDescription {};
WARPMARK_DEFINE_JSON(OneSize, dims, inputs, weights, outputs, why_no_outputs, unused_weights,
                     working_bytes, flops, strided_output_bytes, has_epsilon, has_exponential,
                     may_have_halves, works_at_any_scale, multiplies_matrices, convolves, source,
                     imported_code, twin, argument_layout, changes_inputs, keeps_state,
                     draws_random)

// "float32", "bfloat16", "float8_e4m3fn", "bool".
double element_bytes(const std::string& dtype) {
  const std::size_t start = std::min(dtype.find_first_of("0123456789"), dtype.size());
  const std::size_t end = dtype.find_first_not_of("0123456789", start);
  const auto bits = parse_integer(dtype.substr(start, end - start)).value_or(8);
  return std::max(1.0, static_cast<double>(bits) / 8);
}

}  // namespace

void to_json(Json& json, const ProblemDescription& problem) {
  to_json(json, OneSize{problem});
  if (problem.full) json["full"] = *problem.full;
}

void from_json(const Json& json, ProblemDescription& problem) {
  OneSize read;
  from_json(json, read);
  if (json.contains("full")) {
    read.full = std::make_shared<ProblemDescription>(json["full"].get<ProblemDescription>());
  }
  problem = static_cast<const ProblemDescription&>(read);
}

std::optional<std::string> TensorDescription::updated_operand() const {
  // As warpmark_host.outline names them.
  constexpr std::string_view owner = "self.";
  constexpr std::string_view suffix = " after the call";
  if (!name.ends_with(suffix)) return std::nullopt;
  return name.substr(0, name.size() - suffix.size())
      .substr(name.starts_with(owner) ? owner.size() : 0);
}

double ProblemDescription::tensor_bytes() const {
  double total = working_bytes;
  for (const auto* tensors : {&inputs, &weights, &outputs}) {
    for (const TensorDescription& tensor : *tensors) {
      double bytes = element_bytes(tensor.dtype);
      for (const std::int64_t extent : tensor.shape) bytes *= static_cast<double>(extent);
      total += bytes;
    }
  }
  return total;
}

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

std::string format_dims(const std::map<std::string, std::int64_t>& dims) {
  std::vector<std::string> each;
  each.reserve(dims.size());
  for (const auto& [name, value] : dims) each.push_back(fmt::format("{} = {}", name, value));
  return fmt::format("{}", fmt::join(each, ", "));
}

std::string format_shape(const std::vector<std::int64_t>& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

}  // namespace warpmark
