#include "warpmark/declaration.h"

#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/problem/problem_description.h"

namespace warpmark {
namespace {

void make_integer(Operand& operand, std::int64_t classes, at::ScalarType dtype) {
  if (classes < 1 || !c10::isIntegralType(dtype, /*includeBool=*/true)) {
    throw std::invalid_argument(
        fmt::format("'{}' needs an integer type and at least one class", operand.name));
  }
  operand.dtype = dtype;
  operand.classes = classes;
}

// [first, second / groups, kernel...]
Shape filter_shape(const std::string& name, std::int64_t first, std::int64_t second,
                   const Shape& kernel, std::int64_t groups) {
  if (groups < 1 || first % groups != 0 || second % groups != 0) {
    throw std::invalid_argument(
        fmt::format("the channels of '{}' do not divide into {} groups", name, groups));
  }
  Shape shape{first, second / groups};
  for (const std::int64_t extent : kernel) shape.push_back(extent);
  return shape;
}

}  // namespace

Operand& Operand::scaled(double factor) {
  scale *= factor;
  return *this;
}

Operand& Operand::transformed(Transform function) {
  transform = std::move(function);
  return *this;
}

Operand& Operand::under_strict(Transform function) {
  strict_transform = std::move(function);
  return *this;
}

void Problem::check_new(const std::string& name, const Shape& shape) const {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 1; })) {
    throw std::invalid_argument(
        fmt::format("'{}' has shape {}, but no extent may be below 1", name, format_shape(shape)));
  }
  if (std::ranges::count(inputs_, name, &Input::name) > 0 ||
      std::ranges::count(weights_, name, &Weight::name) > 0) {
    throw std::invalid_argument(fmt::format("'{}' is declared twice", name));
  }
}

Input& Problem::input(const std::string& name, Shape shape) {
  check_new(name, shape);
  return inputs_.emplace_back(Input{{name, std::move(shape)}});
}

Input& Problem::index_input(const std::string& name, Shape shape, std::int64_t classes,
                            at::ScalarType dtype) {
  Input& indices = input(name, std::move(shape));
  make_integer(indices, classes, dtype);
  return indices;
}

Input& Problem::mask_input(const std::string& name, Shape shape) {
  return index_input(name, std::move(shape), 2, at::kBool);
}

void Problem::scalar_input(const std::string& name, double value) {
  Input& scalar = input(name, {});
  scalar.dtype = at::kDouble;
  scalar.scalar = value;
}

Weight& Problem::parameter(const std::string& key, Shape shape, Init init) {
  check_new(key, shape);
  const std::int64_t fan_in = shape.empty() ? 1 : c10::multiply_integers(shape) / shape[0];
  return weights_.emplace_back(Weight{{key, std::move(shape)}, init, fan_in});
}

Weight& Problem::buffer(const std::string& key, Shape shape, Init init) {
  Weight& added = parameter(key, std::move(shape), init);
  added.is_buffer = true;
  return added;
}

Weight& Problem::index_buffer(const std::string& key, Shape shape, std::int64_t classes,
                              at::ScalarType dtype) {
  Weight& indices = buffer(key, std::move(shape), Init::zeros);
  make_integer(indices, classes, dtype);
  return indices;
}

void Problem::constant(const std::string& key, Shape shape, at::ScalarType dtype,
                       std::function<at::Tensor()> make) {
  Weight& added = buffer(key, std::move(shape), Init::zeros);
  added.dtype = dtype;
  added.make = std::move(make);
}

Weight& Problem::weight(const std::string& key) {
  const auto found = std::ranges::find(weights_, key, &Weight::name);
  if (found != weights_.end()) return *found;
  throw std::invalid_argument(fmt::format("no weight '{}' has been declared", key));
}

void Problem::layer(const std::string& name, const Shape& weight_shape, std::int64_t outputs,
                    bool has_bias) {
  const std::int64_t fan_in =
      parameter(name + ".weight", weight_shape, Init::fan_in_uniform).fan_in;
  if (has_bias) parameter(name + ".bias", {outputs}, Init::fan_in_uniform).fan_in = fan_in;
}

void Problem::linear(const std::string& name, std::int64_t in_features, std::int64_t out_features,
                     LayerOptions options) {
  layer(name, {out_features, in_features}, out_features, options.bias);
}

void Problem::conv(const std::string& name, std::int64_t in_channels, std::int64_t out_channels,
                   const Shape& kernel, LayerOptions options) {
  layer(name, filter_shape(name, out_channels, in_channels, kernel, options.groups), out_channels,
        options.bias);
}

void Problem::conv_transpose(const std::string& name, std::int64_t in_channels,
                             std::int64_t out_channels, const Shape& kernel, LayerOptions options) {
  layer(name, filter_shape(name, in_channels, out_channels, kernel, options.groups), out_channels,
        options.bias);
}

void Problem::norm(const std::string& name, const Shape& shape) {
  parameter(name + ".weight", shape, Init::ones);
  parameter(name + ".bias", shape, Init::zeros);
}

void Problem::batch_norm(const std::string& name, std::int64_t channels) {
  norm(name, {channels});
  buffer(name + ".running_mean", {channels}, Init::zeros);
  buffer(name + ".running_var", {channels}, Init::ones);
  constant(name + ".num_batches_tracked", {}, at::kLong, [] { return at::zeros({}, at::kLong); });
}

void Problem::multihead_attention(const std::string& name, std::int64_t embed_dim) {
  // Xavier's bound, sqrt(6 / (fan_in + fan_out)), as a fan-in.
  parameter(name + ".in_proj_weight", {3 * embed_dim, embed_dim}, Init::fan_in_uniform).fan_in =
      std::max<std::int64_t>(1, 2 * embed_dim / 3);
  parameter(name + ".in_proj_bias", {3 * embed_dim}, Init::zeros);
  linear(name + ".out_proj", embed_dim, embed_dim, {.bias = false});
  parameter(name + ".out_proj.bias", {embed_dim}, Init::zeros);
}

void Problem::recurrent(const std::string& name, std::int64_t input_size, std::int64_t hidden_size,
                        std::int64_t gates, RecurrentOptions options) {
  const int directions = options.bidirectional ? 2 : 1;
  for (std::int64_t layer = 0; layer < options.layers; ++layer) {
    for (int direction = 0; direction < directions; ++direction) {
      const auto add = [&](const char* kind, Shape shape) {
        const std::string key =
            fmt::format("{}.{}_l{}{}", name, kind, layer, direction == 0 ? "" : "_reverse");
        parameter(key, std::move(shape), Init::fan_in_uniform).fan_in = hidden_size;
      };
      add("weight_ih", {gates * hidden_size, layer == 0 ? input_size : directions * hidden_size});
      add("weight_hh", {gates * hidden_size, hidden_size});
      add("bias_ih", {gates * hidden_size});
      add("bias_hh", {gates * hidden_size});
    }
  }
}

void Problem::lstm(const std::string& name, std::int64_t input_size, std::int64_t hidden_size,
                   RecurrentOptions options) {
  recurrent(name, input_size, hidden_size, /*gates=*/4, options);
}

void Problem::gru(const std::string& name, std::int64_t input_size, std::int64_t hidden_size,
                  RecurrentOptions options) {
  recurrent(name, input_size, hidden_size, /*gates=*/3, options);
}

}  // namespace warpmark
