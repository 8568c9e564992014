#include "reference/loaded_problem.h"

#include <c10/util/accumulate.h>

#include <algorithm>

namespace warpmark {

TimedReference LoadedProblem::instantiate_for_timing(const Weights::Map& weights,
                                                     std::uint64_t seed) const {
  return [reference = instantiate(weights, seed)](const Tensors& inputs) {
    return [reference, inputs] { return reference(inputs); };
  };
}

at::ScalarType dtype_of(const TensorDescription& tensor) {
  return c10::getStringToDtypeMap().at(tensor.dtype);
}

std::size_t bytes_of(const TensorDescription& tensor) {
  return c10::multiply_integers(tensor.shape) * c10::elementSize(dtype_of(tensor));
}

double total_bytes(const std::vector<TensorDescription>& tensors,
                   const std::vector<std::string>& left_out) {
  double bytes = 0;
  for (const TensorDescription& tensor : tensors) {
    const bool counts = std::ranges::count(left_out, tensor.name) == 0;
    if (counts) bytes += static_cast<double>(bytes_of(tensor));
  }
  return bytes;
}

double read_bytes(const ProblemDescription& problem) {
  std::vector<std::string> left_out = problem.unused_weights;
  for (const TensorDescription& output : problem.outputs) {
    if (auto operand = output.updated_operand()) left_out.push_back(std::move(*operand));
  }
  return total_bytes(problem.inputs, left_out) + total_bytes(problem.weights, left_out);
}

double returned_bytes(const ProblemDescription& problem,
                      const std::vector<TensorDescription>& outputs) {
  double bytes = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (i >= problem.outputs.size() || !problem.outputs[i].updated_operand())
      bytes += static_cast<double>(bytes_of(outputs[i]));
  }
  return bytes;
}

double operand_bytes(const ProblemDescription& problem) {
  // Never 0, since shares are taken of it.
  return std::max(1.0, read_bytes(problem) + returned_bytes(problem, problem.outputs));
}

TensorDescription describe_tensor(const std::string& name, const at::Tensor& tensor) {
  return {name, tensor.sizes().vec(), std::string(c10::getDtypeNames(tensor.scalar_type()).first)};
}

std::string exception_message(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  return torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
}

}  // namespace warpmark
