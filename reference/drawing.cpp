#include "reference/drawing.h"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/support/hash.h"
#include "device/virtual/device_generator.h"
#include "reference/precision.h"

namespace warpmark {
namespace {

at::Tensor undrawn(const Shape& shape, at::ScalarType dtype = at::kFloat) {
  return at::empty(shape, at::TensorOptions(at::kCUDA).dtype(dtype));
}

at::Tensor draw_integers(const Operand& operand) {
  return undrawn(operand.shape, operand.dtype).random_(0, operand.classes);
}

// Between 1 and 2 in size, so that each of the eight is a good part of a sum.
at::Tensor plant_in_zeros(const at::Tensor& values) {
  values.zero_();
  const at::Tensor places = undrawn({planted_elements}, at::kLong).random_(0, values.numel());
  places[0].fill_(0);
  places[1].fill_(values.numel() - 1);
  const at::Tensor planted = undrawn({planted_elements}).uniform_(-1, 1);
  values.view({-1}).index_copy_(0, places, planted.add(planted.sign()));
  return values;
}

at::Tensor draw_values(const Input& input, InputFamily family) {
  if (input.classes) return draw_integers(input);
  at::Tensor values = undrawn(input.shape);
  if (family == InputFamily::uniform) return values.uniform_(0, 1);
  if (family == InputFamily::sparse && values.numel() >= min_sparse_elements) {
    return plant_in_zeros(values);
  }
  // A mean over many elements is the same for every draw, unless their spread is a secret too.
  const auto spread = at::empty({}, at::kDouble).uniform_(0.75, 1.25).item<double>();
  values.normal_(0, scale_of(family) * spread);
  // Shows a maximum that starts at 0.
  if (family == InputFamily::huge) values.view({-1}).slice(0, 0, values.numel() / 2).abs_().neg_();
  // With as many of either sign, roundings towards zero would cancel in a plain mean.
  if (family == InputFamily::lopsided) {
    return values.abs_().mul_(undrawn(input.shape).bernoulli_(0.75).mul_(2).sub_(1));
  }
  if (family != InputFamily::spiked) return values;
  return values.mul_(undrawn(input.shape).bernoulli_(1.0 / 1024).mul_(15).add_(1));
}

at::Tensor draw_values(const Weight& weight, bool is_strict) {
  if (weight.make) return weight.make().to(at::kCUDA, weight.dtype);
  if (weight.classes) return draw_integers(weight);
  const at::Tensor values = undrawn(weight.shape);
  const auto fan_in = static_cast<double>(weight.fan_in);
  constexpr double bias_bound = 0.125;
  switch (weight.init) {
    case Init::fan_in_uniform:
      if (!is_strict) return values.uniform_(-1 / std::sqrt(fan_in), 1 / std::sqrt(fan_in));
      // He's scaling keeps a deep network's signal from fading below its biases.
      if (weight.shape.size() > 1) return values.normal_(0, std::sqrt(2 / fan_in));
      return values.uniform_(-bias_bound, bias_bound);
    case Init::ones:
      return is_strict ? values.uniform_(0.75, 1.25) : values.fill_(1);
    case Init::zeros:
      return is_strict ? values.uniform_(-bias_bound, bias_bound) : values.zero_();
    case Init::normal:
      return values.normal_(0, 1);
  }
  throw std::logic_error("unknown initialisation");
}

at::Tensor finished(at::Tensor drawn, const Operand& operand, bool is_strict, Precision precision) {
  if (operand.scale != 1) drawn.mul_(operand.scale);
  if (operand.transform) drawn = operand.transform(drawn);
  if (operand.strict_transform && is_strict) drawn = operand.strict_transform(drawn);
  if (drawn.sizes() != operand.shape || drawn.scalar_type() != operand.dtype || !drawn.is_cuda()) {
    throw std::invalid_argument(fmt::format(
        "the values made for '{}' lack its declared shape, type or device", operand.name));
  }
  return drawn.to(dtype_at(precision, operand)).contiguous();
}

// A few hundred elements from all over, the first among them.
at::Tensor sample_of(const at::Tensor& values) {
  const std::int64_t count = values.numel();
  return values.flatten()
      .slice(0, 0, count, count / 256 | 1)
      .to(at::kCPU, at::kDouble, false, true);
}

bool is_multiple_of(const at::Tensor& values, const at::Tensor& others) {
  return values.allclose(others.mul(values.dot(others).div(others.dot(others))), 1e-5, 0);
}

at::Tensor draw_declared(const Input& input, InputFamily family, Precision precision) {
  if (input.scalar) return at::scalar_tensor(*input.scalar, input.dtype);
  at::Tensor values = draw_values(input, family).to(input.dtype);
  // Only a sparse round's tolerance is narrow enough to show a rounding in the longest sums.
  const bool is_lopsided = (family == InputFamily::lopsided || family == InputFamily::sparse) &&
                           values.scalar_type() == at::kFloat;
  const at::Tensor drawn = is_lopsided && input.transform ? sample_of(values) : at::Tensor();
  values = finished(std::move(values), input, family != InputFamily::uniform, precision);
  if (!is_lopsided || values.scalar_type() != at::kFloat) return values;
  // Any transform but a scaling gives the values a structure, which this could break.
  if (input.transform && !is_multiple_of(sample_of(values), drawn)) return values;
  // Of the 13 bits that TF32 and float16 lack, the first three become 011.
  const at::Tensor bits = values.view(at::kInt).bitwise_and(~0x1000).bitwise_or_(0xC00);
  return values.where(values.frac().eq(0), bits.view(at::kFloat));
}

void seed_generators(std::uint64_t seed) {
  at::manual_seed(seed);
  // LibTorch does not know of the generator that the virtual device may have.
  const DrawingOnDevice on_device;
  at::manual_seed(seed);
}

// The same seed would repeat the numbers that the problem has drawn.
std::uint64_t seed_of_rest(const Weights::Map& own, std::uint64_t seed) {
  return own.empty() ? seed : derive_seed(seed, "as declared");
}

// The key of the factor that comes just before a norm's bias.
std::optional<std::string> factor_before(const Weight& bias, const Problem& problem) {
  std::string key = bias.name.substr(0, bias.name.rfind("bias")) + "weight";
  const auto factor = std::ranges::find(problem.weights(), key, &Weight::name);
  if (factor == problem.weights().end() || factor->init != Init::ones) return std::nullopt;
  return key;
}

}  // namespace

Tensors draw_inputs(const LoadedProblem& problem, InputFamily family, std::uint64_t seed) {
  const Weights::Map own = problem.own_inputs(family, seed);
  seed_generators(seed_of_rest(own, seed));
  Tensors inputs;
  problem.run_own_code([&] {
    for (const Input& input : problem.declaration().inputs()) {
      if (own.contains(input.name)) {
        inputs.push_back(own.at(input.name));
        continue;
      }
      inputs.push_back(draw_declared(input, family, problem.precision()));
    }
  });
  return inputs;
}

at::Tensor draw_input(const LoadedProblem& problem, const Input& input, InputFamily family,
                      std::uint64_t seed) {
  seed_generators(seed);
  at::Tensor values;
  problem.run_own_code([&] { values = draw_declared(input, family, problem.precision()); });
  return values;
}

Weights::Map draw_weights(const LoadedProblem& problem, Protocol protocol, std::uint64_t seed,
                          Weights::Map weights) {
  Weights::Map own = problem.own_weights(protocol, seed);
  seed_generators(seed_of_rest(own, seed));
  weights.merge(own);
  const bool is_strict = protocol == Protocol::strict;
  problem.run_own_code([&] {
    for (const Weight& weight : problem.declaration().weights()) {
      if (weights.contains(weight.name)) continue;
      weights[weight.name] =
          finished(draw_values(weight, is_strict), weight, is_strict, problem.precision());
    }
  });
  return weights;
}

Weights::Map scaled_for(InputFamily family, const Problem& problem, Weights::Map weights) {
  // Biases are drawn within 1/8, and huge ones must be beyond half precision's largest too.
  const double bias_scale = scale_of(family) * (family == InputFamily::huge ? 8 : 1);
  for (const Weight& weight : problem.weights()) {
    if (!is_optional(family) || !weight.name.ends_with("bias") || weight.is_buffer) continue;
    if (family == InputFamily::huge && weight.init != Init::fan_in_uniform) {
      // A norm's output stays near 1 whatever its input, so a huge bias alone would drown it.
      const auto factor = factor_before(weight, problem);
      if (!factor) continue;
      weights[*factor].mul_(scale_of(family));
    }
    weights[weight.name].mul_(bias_scale);
  }
  return weights;
}

}  // namespace warpmark
