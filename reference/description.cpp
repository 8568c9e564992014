#include "reference/description.h"

#include "core/support/lists.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/support/errors.h"
#include "device/operators/operator_observer.h"
#include "reference/precision.h"
#include "sandbox/confinement/confinement.h"

namespace warpmark {
namespace {

// Follows which storages the operators read, and how much they hold at once.
class StorageUse {
 public:
  void add(const OperatorCall& call) {
    for (const at::Tensor& input : call.inputs) read_.insert(storage_of(input));
    std::erase_if(made_, [](const auto& entry) { return entry.second.expired(); });
    for (const at::Tensor& output : call.outputs) {
      const auto is_view = [&](const at::Tensor& input) { return input.is_alias_of(output); };
      if (std::ranges::any_of(call.inputs, is_view)) continue;
      made_.emplace(storage_of(output), output.storage().getWeakStorageImpl());
    }
    double live_bytes = 0;
    for (const auto& [storage, weak] : made_) live_bytes += static_cast<double>(storage->nbytes());
    peak_bytes_ = std::max(peak_bytes_, live_bytes);
  }

  bool was_read(const at::Tensor& tensor) const { return read_.contains(storage_of(tensor)); }
  double peak_bytes() const { return peak_bytes_; }

 private:
  static const c10::StorageImpl* storage_of(const at::Tensor& tensor) {
    return tensor.storage().unsafeGetStorageImpl();
  }

  std::set<const c10::StorageImpl*> read_;
  std::map<const c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> made_;
  double peak_bytes_ = 0;
};

// Known ones alone, since an honest answer may overflow in any other on huge inputs.
bool works_at_any_scale(const OperatorCall& call) {
  static const std::set<std::string_view> known{
      "abs",    "add",    "amax",   "amin",     "bmm",        "cat",    "clone",  "contiguous",
      "cumsum", "div",    "einsum", "flip",     "leaky_relu", "linear", "matmul", "max",
      "mean",   "min",    "mm",     "mse_loss", "mul",        "pow",    "relu",   "smooth_l1_loss",
      "sqrt",   "square", "sub",    "sum",      "tril",       "triu"};
  const bool is_view = !call.name.ends_with('_') && !call.inputs.empty() &&
                       call.outputs.size() == 1 && call.outputs[0].is_alias_of(call.inputs[0]);
  const std::string_view out_of_place = call.name.substr(0, call.name.find_last_not_of('_') + 1);
  return is_view || known.contains(out_of_place) || call.name.starts_with("conv") ||
         call.name.ends_with("norm") || call.name.find("_pool") != std::string_view::npos;
}

bool has_exponential(const OperatorCall& call) {
  return mentions(call.name, {"softmax", "logsumexp", "cross_entropy", "attention", "softplus",
                              "sigmoid", "tanh", "mish", "gelu", "silu", "selu", "celu"}) ||
         call.name.starts_with("elu");
}

bool has_halves(const OperatorCall& call) {
  const auto is_half = [](const at::Tensor& tensor) { return tensor.scalar_type() == at::kHalf; };
  return std::ranges::any_of(call.inputs, is_half) || std::ranges::any_of(call.outputs, is_half);
}

bool multiplies_matrices(const OperatorCall& call) {
  return call.name.ends_with("mm") || call.name == "linear" || call.name == "matmul" ||
         call.name == "einsum";
}

}  // namespace

void trace_forward(const std::function<Tensors()>& forward, const Weights::Map& weights,
                   ProblemDescription& description,
                   const std::function<void(const OperatorCall&)>& on_each) {
  StorageUse use;
  bool meets_only_known_operators = true;
  Tensors outputs;
  try {
    const OperatorObserver observer([&](const OperatorCall& call) {
      use.add(call);
      if (on_each) on_each(call);
      if (const auto work = work_of(call)) {
        description.flops += static_cast<double>(work->flops + work->plan.other_flops);
      }
      meets_only_known_operators = meets_only_known_operators && works_at_any_scale(call);
      description.has_epsilon =
          description.has_epsilon || call.name.ends_with("norm") || call.name.ends_with("sqrt");
      description.has_exponential = description.has_exponential || has_exponential(call);
      description.may_have_halves = description.may_have_halves || has_halves(call);
      description.multiplies_matrices =
          description.multiplies_matrices || multiplies_matrices(call);
      description.convolves = description.convolves || call.name.starts_with("conv");
    });
    outputs = forward();
  } catch (const UsageError& error) {
    // Some operators infer their shapes only from Python. A real fault shows when it is run.
    description.why_no_outputs = error.what();
  }
  description.works_at_any_scale = meets_only_known_operators && !outputs.empty();
  description.may_have_halves = description.may_have_halves || outputs.empty();
  description.working_bytes = use.peak_bytes();
  for (const at::Tensor& output : outputs) {
    description.outputs.push_back(describe_tensor("output", output));
    if (!output.is_contiguous())
      description.strided_output_bytes +=
          static_cast<double>(output.numel() * output.element_size());
  }
  for (const auto& [key, tensor] : weights) {
    if (!outputs.empty() && !use.was_read(tensor)) description.unused_weights.push_back(key);
  }
}

ProblemDescription trace_without_data(const LoadedProblem& problem,
                                      const std::function<void(const OperatorCall&)>& on_each) {
  ProblemDescription description;
  const auto without_data = [&](const Operand& operand) {
    return at::empty(operand.shape,
                     at::TensorOptions(at::kMeta).dtype(dtype_at(problem.precision(), operand)));
  };
  Tensors inputs;
  Weights::Map weights;
  problem.run_own_code([&] {
    for (const Input& input : problem.declaration().inputs()) {
      inputs.push_back(input.scalar ? at::scalar_tensor(*input.scalar, input.dtype)
                                    : without_data(input));
      description.inputs.push_back(describe_tensor(input.name, inputs.back()));
      description.inputs.back().is_scalar = input.scalar.has_value();
    }
    for (const Weight& weight : problem.declaration().weights()) {
      weights[weight.name] = without_data(weight);
      description.weights.push_back(describe_tensor(weight.name, weights[weight.name]));
    }
  });

  const Reference reference = problem.instantiate(weights, /*seed=*/0);
  trace_forward([&] { return reference(inputs); }, weights, description, on_each);
  return description;
}

double tensor_bytes_needed(const ProblemDescription& problem, const Settings& settings) {
  const double operand_bytes = total_bytes(problem.inputs) + total_bytes(problem.weights);
  // The judge has the operands, and a copy of them to exchange. The outputs are there twice: in
  // their exchange, and in the runner or as the judge's copy.
  const double held_bytes = 2 * operand_bytes + 2 * total_bytes(problem.outputs);
  if (settings.protocol != Protocol::strict) return held_bytes + problem.working_bytes;
  const double widening = 8 / static_cast<double>(c10::elementSize(float_type(settings.precision)));
  return held_bytes + widening * (operand_bytes + problem.working_bytes);
}

void check_fits(const std::string& id, const ProblemDescription& problem, const Settings& settings,
                const GpuSpec& gpu) {
  const bool is_card = cuda_index(settings.device).has_value();
  const double needed_bytes =
      tensor_bytes_needed(problem, settings) + (is_card ? 2 * cuda_context_bytes : 0);
  const auto available_bytes =
      static_cast<double>(is_card ? gpu.memory_bytes : physical_memory_bytes());
  if (needed_bytes <= available_bytes) return;
  const bool can_be_smaller = settings.size != Size::small;
  throw UsageError(
      fmt::format("problem {} needs about {:.1f} GiB at this size, and {} has {:.1f}; use {}", id,
                  needed_bytes / 0x1p30, is_card ? settings.device : "this machine",
                  available_bytes / 0x1p30, can_be_smaller ? "--size small or --dim" : "--dim"));
}

}  // namespace warpmark
