#include "python/python_problem.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/support/errors.h"
#include "core/support/text.h"
#include "python/problem_code.h"
#include "python/problem_declaration.h"
#include "python/problem_plan.h"
#include "python/virtual_cuda.h"
#include "reference/comparison.h"
#include "reference/compiled_problem.h"
#include "reference/drawing.h"
#include "reference/judgement.h"
#include "reference/rare_values.h"

namespace warpmark {
namespace {

// Beyond these, the emulator would run an honest answer into its timeout.
constexpr double max_emulated_flops = 2e9;
constexpr double max_emulated_bytes = 0x1p28;

// On a GPU, a value outside their domain ends the process's use of it.
constexpr std::array asserting_operators{"binary_cross_entropy", "bernoulli", "multinomial",
                                         "poisson"};

py::list to_python_names(const auto& names) {
  py::list list;
  for (const std::string& name : names) list.append(name);
  return list;
}

std::vector<std::string> names_of(const auto& operands) {
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (const Operand& operand : operands) names.push_back(operand.name);
  return names;
}

std::unique_ptr<CompiledProblem> load_twin(const Json& plan, const Settings& settings,
                                           const Builder& builder) {
  const auto dims = optional_field<std::map<std::string, std::int64_t>>(plan, "twin_dims");
  if (!dims || settings.protocol != Protocol::strict) return nullptr;
  const ProblemFile file = Catalog::built_in().find(plan.at("twin"));
  return std::make_unique<CompiledProblem>(file, builder.compile_problem(file),
                                           Settings{.dims = *dims, .precision = settings.precision},
                                           builder);
}

class PythonProblem final : public LoadedProblem {
 public:
  PythonProblem(const Job& job, Json plan, const Builder& builder)
      : LoadedProblem(job.problem.id, job.settings.precision),
        file_(job.problem),
        settings_(job.settings),
        cache_folder_(job.cache_folder),
        plan_(std::move(plan)),
        twin_(load_twin(plan_, settings_, builder)),
        declared_(declare_python_problem(plan_, twin_ ? &twin_->declaration() : nullptr)) {
    if (!plan_.at("has_own_judgement")) return;
    declared_.problem.judge_by(
        [this](const Tensors& inputs, const Weights&, const Tensors& outputs) {
          const py::object judged =
              reference().attr("judged")(to_python_list(inputs), to_python_list(outputs));
          if (py::isinstance<py::str>(judged)) throw InvalidChoice(judged.cast<std::string>());
          return to_tensors(judged);
        });
  }

  const Problem& declaration() const override { return declared_.problem; }
  ProblemDescription describe() const override { return plan_; }
  std::vector<OperatorWork> operators() const override { return plan_.at("work"); }
  void use_device(Device& device) const override { install_virtual_cuda(device); }

  Reference instantiate(const Weights::Map& weights, std::uint64_t seed) const override {
    return [this, forward = bind(weights, seed, Baseline::eager)](const Tensors& inputs) {
      return outputs_of([&] { return forward(to_python_list(inputs)); });
    };
  }

  TimedReference instantiate_for_timing(const Weights::Map& weights,
                                        std::uint64_t seed) const override {
    return [this, forward = bind(weights, seed, settings_.baseline)](const Tensors& inputs) {
      py::object call;
      run_own_code([&] { call = forward.attr("prepare")(to_python_list(inputs)); });
      return [this, call] { return outputs_of(call); };
    };
  }

  Weights::Map own_inputs(InputFamily family, std::uint64_t seed) const override {
    if (family == InputFamily::uniform)
      return call_get_inputs(seed, names_of(declaration().inputs()));
    if (!declared_.maybe_bounded.empty()) settle_domains();
    if (declared_.own_inputs.empty()) return {};
    return call_get_inputs(seed, declared_.own_inputs);
  }

  bool has_exact_inputs() const override { return has_exact_inputs_; }

  Weights::Map own_weights(Protocol protocol, std::uint64_t seed) const override {
    latest_weights_seed_ = seed;
    const bool is_strict = protocol == Protocol::strict;
    const py::list keys = is_strict ? to_python_names(declared_.own_weights)
                                    : to_python_names(names_of(declaration().weights()));
    Weights::Map weights;
    run_own_code(
        [&] { weights = to_tensor_map(reference().attr("weights")(seed, keys, is_strict)); });
    return weights;
  }

  std::string describe_inputs(InputFamily family) const override {
    return family == InputFamily::uniform ? "from get_inputs()" : name_of(family);
  }

  std::string describe_output(std::size_t index) const override {
    const Json& outputs = plan_.at("outputs");
    std::string name = index < outputs.size() ? outputs[index].value("name", "") : "";
    if (TensorDescription{name}.updated_operand()) return name;
    return name.starts_with("gradient") ? "the " + name : LoadedProblem::describe_output(index);
  }

  void run_own_code(const std::function<void()>& action) const override {
    if (!twin_) return run_problem_code(file_, action);
    // The twin's transforms may throw too.
    try {
      run_problem_code(file_, action);
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const c10::Error& error) {
      throw UsageError(fmt::format("problem {} fails at this size: {}", id(),
                                   first_line(exception_message(error))));
    }
  }

  std::string place_of_non_finite(const std::function<void()>& action) const override {
    std::string place;
    find_non_finite_operator(action, [&] {
      const py::gil_scoped_acquire in_operator;
      place = host_module("problem_errors")
                  .attr("current_place")(file_.path.filename().string())
                  .cast<std::string>();
    });
    return place;
  }

 private:
  // Runs the file on first use, since it may need the device.
  const py::object& reference() const {
    if (!reference_) {
      const py::module_ module = host_module("reference");
      if (settings_.baseline == Baseline::compile) module.attr("prepare_to_compile")(cache_folder_);
      reference_ = module.attr("Reference")(dump_json(plan_), file_.path.filename().string(),
                                            !cuda_index(settings_.device));
    }
    return reference_;
  }

  py::object bind(const Weights::Map& weights, std::uint64_t seed, Baseline baseline) const {
    py::object forward;
    run_own_code([&] {
      forward =
          reference().attr("bind")(to_python_dict(weights), seed, baseline == Baseline::compile);
    });
    return forward;
  }

  Tensors outputs_of(const auto& call) const {
    Tensors outputs;
    run_own_code([&] { outputs = to_tensors(call()); });
    if (outputs.empty() || !std::ranges::all_of(outputs, &at::Tensor::is_cuda)) {
      throw UsageError(fmt::format(
          "problem {} fails: forward must return a tensor, on the device of its inputs", id()));
    }
    return outputs;
  }

  Weights::Map call_get_inputs(std::uint64_t seed, const auto& names) const {
    Weights::Map inputs;
    run_own_code(
        [&] { inputs = to_tensor_map(reference().attr("inputs")(seed, to_python_names(names))); });
    return inputs;
  }

  // Leaves to get_inputs those inputs whose other values forward cannot take: negative ones under
  // a logarithm, or large ones in a long product.
  void settle_domains() const {
    const std::set<std::string> doubtful = std::exchange(declared_.maybe_bounded, {});
    const std::set<std::string>& positive = declared_.maybe_positive;
    std::set<std::string>& own = declared_.own_inputs;
    const std::set<std::string> operators = plan_.at("all_operators");
    if (std::ranges::any_of(asserting_operators,
                            [&](const char* name) { return operators.contains(name); })) {
      return own.insert(positive.begin(), positive.end());
    }
    if (mend_blindness(operators)) return;
    const std::uint64_t seed = latest_weights_seed_;
    const Reference forward = instantiate(draw_weights(*this, Protocol::strict, seed), seed);
    const auto works = [&] {
      try {
        return std::ranges::all_of(
            forward(draw_inputs(*this, InputFamily::scaled, /*seed=*/0)),
            [](const at::Tensor& output) { return std::isfinite(root_mean_square(output)); });
      } catch (const UsageError&) {
        return false;
      }
    };
    if (works()) return;
    own.insert(doubtful.begin(), doubtful.end());
    // Its infinities may be meant.
    if (!works()) {
      std::erase_if(
          own, [&](auto& name) { return doubtful.contains(name) && !positive.contains(name); });
      return;
    }
    for (const std::string& name : doubtful) {
      own.erase(name);
      if (!works()) own.insert(name);
    }
  }

  std::int64_t longest_reduction() const {
    std::int64_t terms = 0;
    for (const OperatorWork& work : operators()) terms = std::max(terms, work.reduction_length);
    return terms;
  }

  // Draws the inputs in another way, if only that makes the output depend on them. A problem
  // with weights is left alone, since its ties would be those of rounded sums.
  bool mend_blindness(const std::set<std::string>& operators) const {
    const ProblemDescription description = plan_;
    const bool is_discrete = std::ranges::none_of(description.outputs, [](const auto& output) {
      return c10::isFloatingType(dtype_of(output)) || c10::isComplexType(dtype_of(output));
    });
    const bool is_product =
        (operators.contains("prod") || operators.contains("cumprod")) &&
        std::ranges::all_of(description.outputs, [](const TensorDescription& output) {
          return dtype_of(output) == at::kFloat || dtype_of(output) == at::kDouble;
        });
    if (description.outputs.empty() || !description.weights.empty() || !(is_discrete || is_product))
      return false;
    const Reference forward = instantiate({}, latest_weights_seed_);
    const auto varies_with = [&](const Transform& transform) {
      for (Input* input : declared_.plainly_drawn) input->strict_transform = transform;
      try {
        return varies_enough(
            [&](int draw) { return forward(draw_inputs(*this, InputFamily::normal, draw)); });
      } catch (const UsageError&) {
        return false;
      }
    };
    if (varies_with(nullptr)) return false;
    // For any other, infinities would test too little of what it computes.
    const bool classifies = operators.contains("isnan") || operators.contains("isinf") ||
                            operators.contains("isfinite");
    const Transform planting = classifies ? with_non_finite : with_ties;
    const Transform for_product = [terms = longest_reduction()](const at::Tensor& values) {
      return near_unit(values, terms > 1 ? terms : values.numel());
    };
    const bool is_mended = varies_with(is_discrete ? planting : for_product);
    if (!is_mended) varies_with(nullptr);
    has_exact_inputs_ = is_mended && is_discrete;
    return is_mended;
  }

  ProblemFile file_;
  Settings settings_;
  std::string cache_folder_;
  Json plan_;
  // Only under `strict`.
  std::unique_ptr<CompiledProblem> twin_;
  mutable PythonDeclaration declared_;
  mutable bool has_exact_inputs_ = false;
  mutable py::object reference_;
  // The model that is already built.
  mutable std::uint64_t latest_weights_seed_ = 0;
};

void check_can_be_emulated(const Job& job, const Json& plan) {
  const ProblemDescription problem = plan;
  const bool judges = job.is<task::TryProblem, task::Compile, task::Evaluate>();
  if (!judges || cuda_index(job.settings.device) || job.settings.size != Size::small ||
      !problem.twin.empty()) {
    return;
  }
  const double bytes =
      total_bytes(problem.inputs) + total_bytes(problem.weights) + problem.working_bytes;
  const double flops = problem.flops;
  if (bytes <= max_emulated_bytes && flops <= max_emulated_flops) return;
  std::vector<std::string> dims;
  dims.reserve(problem.dims.size());
  for (const auto& [name, value] : problem.dims) dims.push_back(fmt::format("{}={}", name, value));
  throw UsageError(fmt::format(
      "problem {} is too large to emulate, with {:.0f} MiB and {:.1f} GFLOP at the smallest size "
      "found; name its sizes at the top of the file, set them with --dim (it has {}), or pass "
      "--size full to try anyway",
      job.problem.id, bytes / 0x1p20, flops / 1e9,
      dims.empty() ? "none" : truncate_text(fmt::format("{}", fmt::join(dims, ", ")), 300)));
}

}  // namespace

std::unique_ptr<LoadedProblem> load_python_problem(const Job& job, const Builder& builder) {
  Json plan = plan_python_problem(job, builder);
  check_can_be_emulated(job, plan);
  return std::make_unique<PythonProblem>(job, std::move(plan), builder);
}

}  // namespace warpmark
