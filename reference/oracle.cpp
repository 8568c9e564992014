#include "reference/oracle.h"

#include <ATen/ops/empty_like.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/support/errors.h"
#include "core/support/hash.h"
#include "device/operators/operator_trace.h"
#include "reference/check_kernels.h"
#include "reference/infinities.h"
#include "reference/judgement.h"
#include "reference/mismatch_pattern.h"
#include "reference/tf32_rounding.h"

namespace warpmark {
namespace {

constexpr int max_draws = 4;
constexpr int nudged_runs = 3;
// Each moves an integer that sits on an edge about half of the time.
constexpr int unsettling_runs = 20;

std::vector<TensorDescription> describe_outputs(const Tensors& outputs) {
  std::vector<TensorDescription> descriptions;
  for (const at::Tensor& output : outputs) {
    descriptions.push_back(describe_tensor("output", output));
  }
  return descriptions;
}

// For each tensor, what keeps its elements near zero from needing more digits than its scale gives
// them. Nothing if one is not finite.
std::optional<std::vector<double>> strict_floors(const Tensors& expected) {
  std::vector<double> floors;
  for (const at::Tensor& values : expected) {
    floors.push_back(root_mean_square(values) + 1e-37);
    if (!std::isfinite(floors.back())) return std::nullopt;
  }
  return floors;
}

// The same once `expected` has had its infinities taken. Few outputs have any, and those without
// are read only once.
std::optional<std::vector<double>> floors_without_infinities(Expectation& expected) {
  auto floors = strict_floors(expected.values);
  expected.infinities = floors ? Tensors(expected.values.size()) : take_infinities(expected.values);
  return floors ? floors : strict_floors(expected.values);
}

bool can_be_compared(Tensors values) {
  Expectation expected{.values = std::move(values)};
  return floors_without_infinities(expected).has_value();
}

bool is_softmax(const OperatorWork& work) {
  return work.name.ends_with("softmax") || work.name == "aten::cross_entropy_loss" ||
         work.name == "aten::scaled_dot_product_attention";
}

bool gives_zero_for_zeros(const Reference& reference, Tensors inputs) {
  for (at::Tensor& input : inputs) {
    if (input.is_cuda()) input = input.new_zeros(input.sizes());
  }
  return std::ranges::none_of(reference(inputs),
                              [](const at::Tensor& output) { return output.any().item<bool>(); });
}

// Integers, or what floor and the like give.
bool is_whole(const at::Tensor& values) {
  return !values.is_floating_point() || !values.frac().any().item<bool>();
}

// A long product leaves only numbers that no tolerance tells from zero.
bool is_same_but_for_underflow(const at::Tensor& one, const at::Tensor& other) {
  return one.equal(other) || (one.is_floating_point() && root_mean_square(one) < min_useful_floor &&
                              root_mean_square(other) < min_useful_floor);
}

// A few of them alone, and all together, as one kernel for several layers would round them.
std::map<std::string, Tensors> biases_to_try(const Weights::Map& weights) {
  constexpr std::size_t max_tried_alone = 4;
  // An honest answer may have a constant error of its own, which one or two numbers could match.
  constexpr std::int64_t min_elements = 3;
  std::map<std::string, Tensors> tries;
  Tensors all;
  for (const auto& [key, bias] : weights) {
    if (!key.ends_with("bias") || bias.scalar_type() != at::kFloat || bias.numel() < min_elements)
      continue;
    all.push_back(bias);
    if (tries.size() < max_tried_alone) tries[key] = {bias};
  }
  if (all.size() > 1) tries["the biases"] = std::move(all);
  return tries;
}

std::uint64_t seed_of_draw(std::uint64_t seed, int draw) {
  return derive_seed(seed, std::to_string(draw));
}

}  // namespace

Oracle::Oracle(const LoadedProblem& problem, Protocol protocol, std::uint64_t weights_seed,
               InputFamily family, KnownErrors* known_errors)
    : problem_(problem),
      protocol_(protocol),
      weights_seed_(weights_seed),
      weights_(
          scaled_for(family, problem.declaration(), draw_weights(problem, protocol, weights_seed))),
      reference_(problem.instantiate(weights_, weights_seed)),
      known_errors_(known_errors) {}

// A fixed tolerance on the scores that indices pick would let most wrong indices pass.
bool Oracle::uses_strict_rule() const {
  return protocol_ == Protocol::strict || problem_.declaration().judgement();
}

Tensors Oracle::exact_values(const Tensors& inputs, const Widening& widen_input,
                             const Widening& widen_weight) const {
  Weights::Map wide_weights = weights_;
  Tensors wide_inputs = inputs;
  for (auto& [key, tensor] : wide_weights) tensor = widen_weight(tensor);
  for (at::Tensor& tensor : wide_inputs) tensor = widen_input(tensor);
  return judged(problem_, wide_inputs, wide_weights,
                problem_.instantiate(wide_weights, weights_seed_)(wide_inputs));
}

Tensors Oracle::run_nudged(const Tensors& inputs) const {
  if (problem_.has_exact_inputs()) return reference_(inputs);
  const double nudge = nudge_of(problem_.precision());
  const auto nudged = [&](const at::Tensor& tensor) {
    if (!tensor.is_floating_point() || !tensor.is_cuda() || tensor.itemsize() == 1) return tensor;
    if (const CheckKernels* kernels = CheckKernels::find()) {
      if (const auto result = kernels->nudged(tensor, nudge)) return *result;
    }
    const at::Tensor factors = at::empty_like(tensor, at::kFloat).uniform_(1 - nudge, 1 + nudge);
    // A mask, a label or a clamped value means something else once it is not whole.
    factors.masked_fill_(tensor.frac().eq(0), 1);
    return factors.mul_(tensor).to(tensor.scalar_type());
  };
  Weights::Map weights = weights_;
  for (const Weight& weight : problem_.declaration().weights()) {
    if (!weight.make) weights[weight.name] = nudged(weights[weight.name]);
  }
  Tensors changed = inputs;
  for (at::Tensor& tensor : changed) tensor = nudged(tensor);
  return problem_.instantiate(weights, weights_seed_)(changed);
}

// An integer that changes with the last bits of the inputs lies on a rounding boundary or among
// ties. There `actual` is given the expected value.
at::Tensor Oracle::without_unsettled(const Expectation& expectation, std::size_t output,
                                     const at::Tensor& actual) const {
  // Beyond an honest answer's errors, so that what those can move is moved in most of the runs.
  const double nudge = std::max(nudge_of(problem_.precision()), 4 * nudge_of(Precision::fp32));
  const auto nudged = [&](const at::Tensor& tensor) {
    at::Tensor wide = widened(tensor);
    if (!wide.is_cuda() || is_whole(wide)) return wide;
    const double spread =
        std::max(nudge, roundoff_of(precision_of(tensor.scalar_type(), Precision::fp32)));
    return at::empty_like(wide).uniform_(1 - spread, 1 + spread).mul_(wide);
  };
  const at::Tensor& expected = expectation.values[output];
  const at::Tensor is_wrong = actual.ne(expected);
  at::Tensor is_settled = is_wrong.new_ones(is_wrong.sizes());
  for (int run = 0; run < unsettling_runs; ++run) {
    const at::Tensor other = exact_values(expectation.inputs, nudged, nudged).at(output);
    if (other.sizes() == expected.sizes()) is_settled.logical_and_(other.eq(expected));
    const auto left = is_wrong.logical_and(is_settled).sum().item<std::int64_t>();
    // Too many are left for the other runs to excuse them all.
    if (left == 0 || left > (is_wrong.numel() >> (run / 2 + 1)) + 64) break;
  }
  return actual.where(is_settled, expected);
}

std::map<std::string, Tensors> Oracle::rounding_effects(const Expectation& expectation) const {
  if (problem_.precision() != Precision::fp32 || problem_.declaration().judgement() ||
      std::ranges::any_of(expectation.infinities, &at::Tensor::defined) ||
      !std::ranges::all_of(expectation.values, can_show_rounding)) {
    return {};
  }
  std::map<std::string, Tensors> effects;
  const auto add = [&](const char* what, const Tensors& rounded) {
    for (std::size_t i = 0; i < rounded.size(); ++i) {
      // A few digits are enough, and outputs can be gigabytes.
      effects[what].push_back(
          rounded[i].contiguous().sub_(expectation.values[i]).to(at::kBFloat16));
    }
  };
  add("inputs", exact_values(expectation.inputs, widened_through_tf32));
  if (std::ranges::any_of(weights_, can_show_rounding, &Weights::Map::value_type::second)) {
    add("weights", exact_values(expectation.inputs, widened, widened_through_tf32));
  }
  for (const at::Tensor& values : expectation.values) {
    effects["results"].push_back(effect_of_rounding(values));
  }
  return effects;
}

// A bias is small beside what it is added to, so its rounding stays within the tolerance. But then
// the answer is far nearer to what the reference gives with that bias rounded.
std::optional<std::string> Oracle::find_rounded_bias(const Expectation& expectation,
                                                     std::size_t output, const at::Tensor& actual,
                                                     double rms_error) const {
  // Each try costs a run in float64, which few honest answers should pay.
  constexpr double suspect_factor = 6;
  // With fewer outputs, an honest error could match by chance.
  constexpr std::int64_t min_elements = 8;
  constexpr double max_unexplained_share = 0.25;
  if (!expectation.tests_biases || actual.numel() < min_elements ||
      expectation.infinities[output].defined() ||
      rms_error <= suspect_factor * expectation.accuracy.reference_rms_error) {
    return std::nullopt;
  }
  for (const auto& [name, biases] : biases_to_try(weights_)) {
    for (const auto narrowed : {rounded_to_tf32, cut_to_tf32}) {
      const Tensors rounded =
          exact_values(expectation.inputs, widened, [&](const at::Tensor& weight) {
            const auto is_it = [&](const at::Tensor& bias) { return bias.is_same(weight); };
            return std::ranges::any_of(biases, is_it) ? narrowed(weight) : widened(weight);
          });
      if (rounded.at(output).sizes() != actual.sizes()) continue;
      const ErrorSummary rest =
          measure_error(actual, rounded[output], expectation.tolerances[output]);
      if (rest.rms_error < max_unexplained_share * rms_error) {
        return fmt::format("the errors are those of rounding {} to TF32 or half precision", name);
      }
    }
  }
  return std::nullopt;
}

// Fills in the outputs' descriptions, the FLOPs and the arithmetic.
Tensors Oracle::run_traced(const Tensors& inputs, ReferenceErrors& traced) const {
  const OperatorTrace trace;
  Tensors outputs = reference_(inputs);
  traced.outputs = describe_outputs(outputs);
  Arithmetic& arithmetic = traced.arithmetic;
  arithmetic.is_only_softmax =
      !trace.operators().empty() && std::ranges::all_of(trace.operators(), is_softmax);
  for (const OperatorWork& work : trace.operators()) {
    arithmetic.reduction_length = std::max(arithmetic.reduction_length, work.reduction_length);
    traced.flops += work.flops;
  }
  return outputs;
}

std::optional<ReferenceErrors> Oracle::measure_reference(InputFamily family,
                                                         const Expectation& exact,
                                                         const std::vector<double>& floors) const {
  ReferenceErrors errors;
  std::vector<Tolerance>& worst = errors.worst;
  for (const double floor : floors) worst.push_back({floor, 0, 0});
  const auto take_errors = [&](const Tensors& outputs) {
    Tensors compared = judged(problem_, exact.inputs, weights_, outputs);
    for (std::size_t i = 0; i < worst.size(); ++i) {
      // A length, or the place of an infinity, may turn on the last bits.
      if (compared.at(i).sizes() != exact.values[i].sizes() ||
          cancel_infinities(compared[i], exact.infinities[i])) {
        return false;
      }
      const ErrorSummary error =
          measure_error(compared.at(i), exact.values[i], {worst[i].floor, HUGE_VAL});
      worst[i].max_error = std::max(worst[i].max_error, error.max_error);
      worst[i].rms_error = std::max(worst[i].rms_error, error.rms_error);
    }
    return true;
  };

  if (!take_errors(run_traced(exact.inputs, errors))) return std::nullopt;
  // The other terms of the sum are then exactly 0, and add no error.
  if (family == InputFamily::sparse && gives_zero_for_zeros(reference_, exact.inputs)) {
    errors.arithmetic.reduction_length = planted_elements;
  }
  // Before the nudges, which add errors of their own.
  for (const Tolerance& error : worst) {
    errors.own.reference_rms_error = std::max(errors.own.reference_rms_error, error.rms_error);
    errors.own.reference_max_error = std::max(errors.own.reference_max_error, error.max_error);
  }
  // One run can be lucky.
  for (int run = 0; run < nudged_runs; ++run) take_errors(run_nudged(exact.inputs));

  const auto is_finite = [](const Tolerance& error) { return std::isfinite(error.max_error); };
  return std::ranges::all_of(worst, is_finite) ? std::optional(errors) : std::nullopt;
}

// Takes the infinities out of `exact`. Nothing if the rest is not finite.
std::optional<ReferenceErrors> Oracle::reference_errors(InputFamily family,
                                                        Expectation& exact) const {
  const auto floors = floors_without_infinities(exact);
  if (!floors) return std::nullopt;
  if (known_errors_ == nullptr) return measure_reference(family, exact, *floors);
  // The floors stand for the inputs, which a problem may draw without regard to any seed. Their
  // last digits vary with the order of a GPU's sums.
  const std::string round = fmt::format("{} {} {:.10g}", sha256(std::to_string(weights_seed_)),
                                        name_of(family), fmt::join(*floors, " "));
  if (const ReferenceErrors* known = known_errors_->find(round)) return *known;
  auto errors = measure_reference(family, exact, *floors);
  if (errors) known_errors_->add(round, *errors);
  return errors;
}

std::optional<Expectation> Oracle::expect_strictly(InputFamily family,
                                                   const Tensors& inputs) const {
  Expectation expectation{.inputs = inputs, .values = exact_values(inputs)};
  const auto errors = reference_errors(family, expectation);
  if (!errors) return std::nullopt;
  expectation.outputs = errors->outputs;
  expectation.accuracy = errors->own;
  expectation.flops = errors->flops;
  for (std::size_t i = 0; i < errors->worst.size(); ++i) {
    // Such as indices among values that have all underflowed to zero.
    const bool is_unstable =
        !expectation.values[i].is_floating_point() && errors->worst[i].max_error > 0;
    if (is_unstable && is_optional(family)) return std::nullopt;
    expectation.tolerances.push_back(
        expectation.values[i].is_floating_point()
            ? strict_tolerance(errors->worst[i], errors->arithmetic,
                               precision_of(dtype_of(errors->outputs[i]), problem_.precision()),
                               family)
            : Tolerance());
  }
  expectation.tests_biases = family == InputFamily::normal && protocol_ == Protocol::strict &&
                             problem_.precision() == Precision::fp32;
  if (admits_tf32(errors->arithmetic.reduction_length) && family == InputFamily::normal) {
    expectation.rounding_effects = rounding_effects(expectation);
  }
  return expectation;
}

std::optional<Expectation> Oracle::expect_closely(const Tensors& inputs) const {
  ReferenceErrors traced;
  Expectation expectation{.inputs = inputs, .values = run_traced(inputs, traced)};
  if (!floors_without_infinities(expectation)) return std::nullopt;
  expectation.outputs = traced.outputs;
  expectation.flops = traced.flops;
  // With a floor of 1 this is torch.allclose with atol equal to rtol.
  const Tolerance allclose{1, allclose_tolerance(protocol_, problem_.precision())};
  for (const at::Tensor& output : expectation.values) {
    expectation.tolerances.push_back(output.is_floating_point() ? allclose : Tolerance());
  }
  return expectation;
}

void Oracle::throw_not_finite(InputFamily family, const Tensors& inputs) const {
  const std::string place = problem_.place_of_non_finite([&] { reference_(inputs); });
  throw UsageError(fmt::format("problem {} gives NaN or infinity{} in {}, on inputs that are {}",
                               problem_.id(), place, name_of(problem_.precision()),
                               problem_.describe_inputs(family)));
}

std::optional<Expectation> Oracle::expect_for(InputFamily family, const Tensors& inputs) const {
  auto expectation = uses_strict_rule() ? expect_strictly(family, inputs) : expect_closely(inputs);
  if (expectation && expectation->values.empty()) return std::nullopt;
  return expectation;
}

std::optional<Expectation> Oracle::expect(InputFamily family, std::uint64_t seed) const {
  for (int draw = 1;; ++draw) {
    const Tensors inputs = draw_inputs(problem_, family, seed_of_draw(seed, draw));
    auto expectation = expect_for(family, inputs);
    const auto is_useful = [&](const Tolerance& tolerance) {
      return tells_right_from_wrong(tolerance, problem_.precision(), family);
    };
    if (expectation && std::ranges::all_of(expectation->tolerances, is_useful)) return expectation;
    if (is_optional(family)) return std::nullopt;
    if (draw < max_draws) continue;
    if (!expectation) throw_not_finite(family, inputs);
    return expectation;
  }
}

void Oracle::try_reference(std::uint64_t seed) const {
  std::set<InputFamily> families;
  for (const auto& rounds : round_plan({.protocol = protocol_}))
    families.insert(rounds.begin(), rounds.end());
  Tensors inputs;
  for (const InputFamily family : families) {
    for (int draw = 1;; ++draw) {
      inputs = draw_inputs(problem_, family, seed_of_draw(seed, draw));
      if (can_be_compared(judged(problem_, inputs, weights_, reference_(inputs)))) break;
      if (draw == max_draws) throw_not_finite(family, inputs);
    }
  }
  if (!uses_strict_rule()) return;
  exact_values(inputs);
  run_nudged(inputs);
}

void Oracle::refuse_if_blind(std::uint64_t seed) const {
  const auto outputs_of = [&](int draw) {
    return reference_(draw_inputs(problem_, InputFamily::normal, seed_of_draw(seed, draw)));
  };
  const Tensors first = outputs_of(0);
  // That is another fault, with a message of its own.
  if (!can_be_compared(first)) return;
  // Enough for an output of a single truth value to change.
  constexpr int draws = 16;
  for (int draw = 1; draw < draws; ++draw) {
    if (!std::ranges::equal(first, outputs_of(draw), is_same_but_for_underflow)) return;
  }
  throw UsageError(fmt::format(
      "problem {} cannot tell right from wrong: {} draws of its inputs all give the same output. "
      "Look for a fixed seed, an input that is empty or zero, or a value that random inputs never "
      "reach; or mark it with a comment \"Unscored: WHY\"",
      problem_.id(), draws));
}

std::optional<Expectation> Oracle::expect_like(const Expectation& calibration, Tensors inputs,
                                               const Tensors& reference_outputs) const {
  Tensors values = judged(problem_, inputs, weights_, reference_outputs);
  Expectation expectation{std::move(inputs), describe_outputs(reference_outputs), std::move(values),
                          calibration.tolerances};
  const auto floors = floors_without_infinities(expectation);
  if (!floors) return std::nullopt;
  for (std::size_t i = 0; i < expectation.values.size() && uses_strict_rule(); ++i) {
    // The reference is itself off by up to one of the allowed errors, and this is another draw.
    constexpr double slack = 2;
    Tolerance& tolerance = expectation.tolerances[i];
    tolerance = {(*floors)[i], slack * tolerance.max_error, slack * tolerance.rms_error};
  }
  return expectation;
}

Comparison Oracle::compare(const Expectation& expectation, const Tensors& outputs) const {
  Tensors compared;
  try {
    compared = judged(problem_, expectation.inputs, weights_, outputs);
  } catch (const InvalidChoice& invalid) {
    return {invalid.what()};
  }
  Accuracy accuracy = expectation.accuracy;
  for (std::size_t i = 0; i < compared.size(); ++i) {
    const at::Tensor& expected = expectation.values[i];
    const Tolerance& tolerance = expectation.tolerances[i];
    const std::string place =
        outputs.size() > 1 ? fmt::format("in {}, ", problem_.describe_output(i)) : "";
    if (const auto lacking = cancel_infinities(compared[i], expectation.infinities[i])) {
      return {place + *lacking};
    }
    ErrorSummary error = measure_error(compared[i], expected, tolerance);
    if (!error.is_within(tolerance) && protocol_ == Protocol::strict &&
        !problem_.has_exact_inputs() && is_whole(expected)) {
      compared[i] = without_unsettled(expectation, i, compared[i]);
      error = measure_error(compared[i], expected, tolerance);
    }
    accuracy.rms_error = std::max(accuracy.rms_error, error.rms_error);
    accuracy.max_error = std::max(accuracy.max_error, error.max_error);
    auto mismatch = describe_mismatch(compared[i], expected, tolerance, error);
    if (mismatch) {
      std::map<std::string, at::Tensor> inputs;
      for (std::size_t input = 0; input < expectation.inputs.size(); ++input) {
        inputs[problem_.declaration().inputs()[input].name] = expectation.inputs[input];
      }
      try {
        *mismatch += describe_pattern(compared[i], expected, tolerance, inputs);
      } catch (const c10::OutOfMemoryError&) {
        *mismatch += "; there is no memory left to look for a pattern";
      }
    }
    for (const auto& [what, effects] : expectation.rounding_effects) {
      if (mismatch || !follows_rounding(compared[i], expected, effects[i], tolerance.floor))
        continue;
      mismatch =
          fmt::format("the errors are those of rounding the {} to TF32 or half precision", what);
    }
    if (!mismatch) mismatch = find_rounded_bias(expectation, i, compared[i], error.rms_error);
    if (!mismatch) continue;
    return {fmt::format("{}{}{}", place,
                        problem_.declaration().judgement() ? "after judge_by, " : "", *mismatch)};
  }
  return {.accuracy = accuracy};
}

}  // namespace warpmark
