#include "reference/tensor_files.h"

#include <ATen/ops/from_blob.h>
#include <fmt/ranges.h>

#include "core/problem/safetensors.h"
#include "core/support/errors.h"
#include "core/support/hash.h"
#include "core/support/text.h"
#include "reference/drawing.h"
#include "reference/precision.h"

namespace warpmark {
namespace {

const Operand& find_operand(const LoadedProblem& problem, const std::string& name) {
  std::vector<const Operand*> operands;
  for (const Input& input : problem.declaration().inputs()) operands.push_back(&input);
  for (const Weight& weight : problem.declaration().weights()) operands.push_back(&weight);
  std::vector<std::string> names;
  for (const Operand* operand : operands) {
    if (operand->name == name) return *operand;
    names.push_back(operand->name);
  }
  throw UsageError(truncate_text(fmt::format("problem {} has no tensor '{}'; choose from {}",
                                             problem.id(), name, fmt::join(names, ", ")),
                                 400));
}

at::Tensor as_operand(StoredTensor stored, const LoadedProblem& problem) {
  const auto& [name, shape, dtype, is_scalar] = stored.description;
  const Operand& operand = find_operand(problem, name);
  const at::ScalarType wanted = dtype_at(problem.precision(), operand);
  const at::ScalarType given = dtype_of(stored.description);
  const bool is_one_number = operand.shape.empty() && shape == Shape{1};
  if (shape != operand.shape && !is_one_number) {
    throw UsageError(fmt::format("'{}' has shape {}, but problem {} takes {}; see --size and --dim",
                                 name, format_shape(shape), problem.id(),
                                 format_shape(operand.shape)));
  }
  if (c10::isFloatingType(given) && !c10::isFloatingType(wanted)) {
    throw UsageError(fmt::format("'{}' is {}, but problem {} takes {}", name, dtype, problem.id(),
                                 c10::getDtypeNames(wanted).first));
  }
  return at::from_blob(stored.bytes.data(), operand.shape, given)
      .to(at::kCUDA, wanted, /*non_blocking=*/false, /*copy=*/true);
}

StoredTensor as_stored(const std::string& name, const at::Tensor& tensor) {
  const at::Tensor values = tensor.cpu().contiguous();
  return {describe_tensor(name, values),
          std::string(static_cast<const char*>(values.const_data_ptr()), values.nbytes())};
}

void append_numbered(std::vector<StoredTensor>& stored, const std::string& name,
                     const Tensors& tensors) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    stored.push_back(
        as_stored(tensors.size() == 1 ? name : fmt::format("{}.{}", name, i), tensors[i]));
  }
}

}  // namespace

FileRun run_on_files(const LoadedProblem& problem, const Settings& settings,
                     const std::optional<std::filesystem::path>& tensors_path,
                     const std::filesystem::path& outputs_path) {
  Weights::Map given;
  if (tensors_path) {
    for (StoredTensor& stored : read_safetensors(*tensors_path)) {
      const std::string name = stored.description.name;
      given[name] = as_operand(std::move(stored), problem);
    }
  }

  FileRun run;
  Tensors inputs = draw_inputs(problem, round_plan(settings).front().front(),
                               derive_seed(settings.seed, "inputs"));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = problem.declaration().inputs()[i];
    if (const auto value = given.extract(input.name)) {
      inputs[i] = input.scalar ? value.mapped().cpu() : value.mapped();
    } else if (!input.scalar) {
      run.drawn.push_back(input.name);
    }
  }
  for (const Weight& weight : problem.declaration().weights()) {
    if (!weight.make && !given.contains(weight.name)) run.drawn.push_back(weight.name);
  }
  const std::uint64_t seed = derive_seed(settings.seed, "weights");
  const Tensors outputs =
      problem.instantiate(draw_weights(problem, settings.protocol, seed, given), seed)(inputs);

  std::vector<StoredTensor> stored;
  append_numbered(stored, "output", outputs);
  for (const StoredTensor& output : stored) run.outputs.push_back(output.description);
  write_safetensors(outputs_path, stored);
  return run;
}

void save_round(const LoadedProblem& problem, const std::filesystem::path& folder,
                const Tensors& inputs, const Weights::Map& weights, const Tensors& actual,
                const Tensors& expected) {
  std::vector<StoredTensor> stored;
  stored.reserve(inputs.size() + weights.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    stored.push_back(as_stored(problem.declaration().inputs()[i].name, inputs[i]));
  }
  for (const auto& [key, tensor] : weights) stored.push_back(as_stored(key, tensor));
  write_safetensors(folder / "inputs.safetensors", stored);
  stored.clear();
  append_numbered(stored, "actual", actual);
  append_numbered(stored, "expected", expected);
  write_safetensors(folder / "outputs.safetensors", stored);
}

}  // namespace warpmark
