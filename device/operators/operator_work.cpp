#include "device/operators/operator_work.h"

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <map>

#include "core/support/json.h"
#include "core/support/text.h"
#include "device/operators/operator_observer.h"

namespace warpmark {
namespace {

using Kind = OperatorKind;

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::int64_t ratio(std::int64_t numerator, std::int64_t denominator) {
  return std::max<std::int64_t>(1, numerator / std::max<std::int64_t>(1, denominator));
}

std::int64_t bytes_in(const at::Tensor& tensor) { return tensor.numel() * tensor.element_size(); }

ArithmeticUnit arithmetic_for(const at::Tensor& operand, bool allows_tf32) {
  if (operand.element_size() == 2) return ArithmeticUnit::fp16_tensor;
  if (operand.element_size() == 8) return ArithmeticUnit::fp64;
  return allows_tf32 ? ArithmeticUnit::tf32_tensor : ArithmeticUnit::fp32;
}

void count_product(const at::Tensor& left, const at::Tensor& output, OperatorWork& work) {
  work.reduction_length = left.size(-1);
  work.flops = 2 * output.numel() * work.reduction_length;
  work.plan.kind = Kind::matrix_product;
  work.plan.arithmetic = arithmetic_for(left, at::globalContext().allowTF32CuBLAS());
  const std::int64_t columns = output.dim() < 2 ? 1 : output.size(-1);
  work.plan.width = std::min(columns, ratio(output.numel(), columns));
}

// LibTorch multiplies the operands from the left, and sums over each label as soon as it can.
void count_einsum(const OperatorCall& call, OperatorWork& work) {
  const std::string equation = replace_all(call.arguments[0].toStringRef(), " ", "");
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string> operands = split(equation.substr(0, arrow), ',');
  work.plan.kind = Kind::gather;
  if (arrow == std::string::npos || equation.find('.') != std::string::npos) return;
  std::map<char, std::int64_t> extents;
  for (std::size_t i = 0, end = 0; i < operands.size(); ++i) {
    for (std::size_t axis = 0; axis < operands[i].size(); ++axis) {
      std::int64_t& extent = extents[operands[i][axis]];
      extent = std::max(extent, call.inputs.at(i).size(static_cast<std::int64_t>(axis)));
    }
    end += operands[i].size() + (i > 0 ? 1 : 0);
    std::int64_t products = 1;
    for (const auto& [label, extent] : extents) products *= extent;
    const auto is_done = [&](const auto& entry) {
      return equation.find(entry.first, end) == std::string::npos;
    };
    if (std::erase_if(extents, is_done) > 0 && i > 0) work.flops += 2 * products;
  }
  if (work.flops == 0) return;
  work.plan = {.kind = Kind::matrix_product,
               .arithmetic = arithmetic_for(call.inputs[0], at::globalContext().allowTF32CuBLAS()),
               .launches = std::ssize(operands) - 1,
               .width = call.outputs[0].dim() == 0 ? 1 : call.outputs[0].size(-1)};
}

void count_convolution(const OperatorCall& call, OperatorWork& work) {
  const at::Tensor& input = call.inputs[0];
  const at::Tensor& weight = call.inputs[1];
  const at::Tensor& output = call.outputs[0];
  // The general form has a flag for that, and its stride in the same place.
  const bool is_transposed = call.name == "convolution" ? call.arguments[6].toBool()
                                                        : call.name.starts_with("conv_transpose");
  // A transposed convolution scatters each input where a plain one gathers each output.
  work.flops = 2 * (is_transposed ? input : output).numel() * ratio(weight.numel(), weight.size(0));
  work.reduction_length = ratio(work.flops / 2, output.numel());

  OperatorPlan& plan = work.plan;
  const std::int64_t channel_axis = input.dim() == weight.dim() ? 1 : 0;
  const std::int64_t groups =
      ratio((is_transposed ? output : input).size(channel_axis), weight.size(1));
  plan.width = ratio(output.size(channel_axis), groups);
  if (!is_transposed && groups > 1 && weight.size(1) == 1) {
    plan.kind = Kind::depthwise_convolution;
    return;
  }
  if (weight.dim() == 5) {
    plan.kind = is_transposed ? Kind::transposed_convolution_3d : Kind::convolution_3d;
  } else if (!is_transposed) {
    plan.kind = Kind::convolution;
  } else {
    const bool is_strided = c10::multiply_integers(call.arguments[3].toIntVector()) > 1;
    plan.kind = is_strided ? Kind::strided_transposed_convolution : Kind::transposed_convolution;
  }
  plan.arithmetic = arithmetic_for(input, at::globalContext().allowTF32CuDNN());
  if (call.inputs.size() > 2) {
    plan.launches = 2;
    plan.side_bytes = 2 * bytes_in(output);
  }
}

// The arguments begin with the output's gradient, the input and the weight. The eighth says whether
// it is transposed. Each gradient but the bias's takes as much arithmetic as forward did.
void count_convolution_backward(const OperatorCall& call, OperatorWork& work) {
  const at::Tensor& weight = call.inputs[2];
  const at::Tensor& gathered = call.inputs[call.arguments[7].toBool() ? 1 : 0];
  const c10::List<bool> is_wanted = call.arguments.back().toBoolList();
  const std::int64_t products = (is_wanted[0] ? 1 : 0) + (is_wanted[1] ? 1 : 0);
  work.flops = 2 * products * gathered.numel() * ratio(weight.numel(), weight.size(0));
  work.reduction_length = ratio(gathered.numel(), weight.size(0));
  work.plan = {.kind = weight.dim() == 5 ? Kind::convolution_3d : Kind::convolution,
               .arithmetic = arithmetic_for(weight, at::globalContext().allowTF32CuDNN()),
               .launches = std::ssize(call.outputs),
               .width = weight.size(1)};
}

// The arguments are input, state, parameters, has_biases, layers, dropout, train, bidirectional
// and batch_first.
void count_recurrence(const OperatorCall& call, OperatorWork& work) {
  const at::Tensor& input = call.inputs[0];
  const std::int64_t tokens = ratio(input.numel(), input.size(-1));
  for (const at::Tensor& parameter : call.arguments[2].toTensorVector()) {
    if (parameter.dim() == 2) work.flops += 2 * tokens * parameter.numel();
  }
  const std::int64_t steps = input.size(call.arguments[8].toBool() ? 1 : 0);
  work.plan = {.kind = Kind::recurrence,
               .arithmetic = arithmetic_for(input, at::globalContext().allowTF32CuDNN()),
               .launches = steps * call.arguments[4].toInt() * (call.arguments[7].toBool() ? 2 : 1),
               .width = ratio(tokens, steps)};
}

// The terms of each result of a pooling, whose windows may overlap.
std::int64_t window_of(const OperatorCall& call) {
  const std::size_t place = call.name.find("_pool") + std::string_view("_pool").size();
  const std::vector<std::int64_t> sides = call.arguments[1].toIntVector();
  std::int64_t terms = c10::multiply_integers(sides);
  // One side stands for all that the name says, as in max_pool2d.
  for (char axis = '1'; sides.size() == 1 && place < call.name.size() && axis < call.name[place];
       ++axis) {
    terms *= sides[0];
  }
  return terms;
}

bool goes_straight_through(const OperatorCall& call) {
  const at::Tensor& output = call.outputs[0];
  return !is_any_of(call.name, {"flip", "roll", "tril", "triu"}) &&
         std::ranges::all_of(call.inputs, [&](const at::Tensor& input) {
           return input.dim() == 0 ||
                  (input.sizes() == output.sizes() && input.strides() == output.strides());
         });
}

// Operators that LibTorch composes of others: their launches, and how often the first input's
// size is moved besides.
void count_composition(std::string_view name, const at::Tensor& first, OperatorPlan& plan) {
  static const std::map<std::string_view, std::pair<int, int>> compositions{
      {"cross_entropy_loss", {2, 1}},
      {"group_norm", {3, 1}},
      {"kl_div", {4, 7}},
      {"logsumexp", {9, 5}},
      {"masked_fill", {2, 2}},
      {"mse_loss", {2, 2}},
      {"smooth_l1_loss", {2, 2}},
      {"cosine_similarity", {8, 8}},
      {"triplet_margin_loss", {10, 9}}};
  const auto found = compositions.find(name);
  if (found == compositions.end()) return;
  plan.launches = found->second.first;
  plan.side_bytes = found->second.second * bytes_in(first);
}

std::int64_t nominal_flops(std::string_view name, const OperatorPlan& plan) {
  if (name.ends_with('_')) name.remove_suffix(1);
  if (is_any_of(name, {"cat",       "clone",        "constant_pad_nd", "contiguous", "copy",
                       "embedding", "fill",         "flatten",         "flip",       "gather",
                       "index",     "index_select", "masked_fill",     "pad",        "repeat",
                       "reshape",   "roll",         "stack",           "to",         "tril",
                       "triu",      "zero"})) {
    return 0;
  }
  if (plan.kind == Kind::reduction || plan.kind == Kind::pooling) return plan.results * plan.depth;
  return plan.results * (plan.kind == Kind::normalisation ? 5 : 1);
}

// Fills in all but the name and the bytes.
void count_arithmetic(const OperatorCall& call, OperatorWork& work) {
  const std::string_view name = call.name;
  const std::vector<c10::IValue>& arguments = call.arguments;
  const at::Tensor& first = call.inputs.front();
  const at::Tensor& output = call.outputs.front();
  std::int64_t& length = work.reduction_length;
  OperatorPlan& plan = work.plan;
  plan.kind = Kind::normalisation;
  if (is_any_of(name, {"matmul", "mm", "bmm", "mv", "dot", "linear"})) {
    count_product(first, output, work);
  } else if (is_any_of(name, {"addmm", "baddbmm", "addmv"})) {
    count_product(call.inputs[1], output, work);
  } else if (name == "convolution_backward") {
    count_convolution_backward(call, work);
  } else if (name.ends_with("norm_backward")) {
    // The gradient of the scale is a sum over all else.
    length = std::max(ratio(first.numel(), call.outputs.back().numel()), first.size(-1));
  } else if (name.starts_with("conv") && call.inputs.size() > 1) {
    count_convolution(call, work);
  } else if (name == "scaled_dot_product_attention" || name.starts_with("_scaled_dot_product")) {
    // Its backward pass takes the output's gradient first, and has five products in place of two.
    const bool is_backward = name.ends_with("backward");
    length = call.inputs[is_backward ? 2 : 1].size(-2);
    work.flops = (is_backward ? 5 : 2) * (first.numel() + output.numel()) * length;
    plan = {.kind = Kind::attention,
            .arithmetic = arithmetic_for(first, false),
            .width = first.size(-2)};
  } else if (is_any_of(name, {"softmax", "log_softmax", "cumsum", "cumprod", "logcumsumexp"})) {
    if (first.dim() > 0 && arguments[1].isInt()) length = first.size(arguments[1].toInt());
    if (!name.ends_with("softmax")) plan.kind = Kind::scan;
  } else if (is_any_of(name, {"layer_norm", "rms_norm"})) {
    if (arguments[1].isIntList()) length = c10::multiply_integers(arguments[1].toIntVector());
  } else if (name == "batch_norm") {
    length = ratio(first.numel(), first.size(1));
  } else if (name == "instance_norm") {
    length = ratio(first.numel(), first.size(0) * first.size(1));
  } else if (name == "group_norm") {
    length = ratio(first.numel(), first.size(0) * arguments[1].toInt());
  } else {
    length = ratio(first.numel(), output.numel());
    plan.kind = length > 1                    ? Kind::reduction
                : goes_straight_through(call) ? Kind::elementwise
                                              : Kind::gather;
    if (name == "einsum") count_einsum(call, work);
    if (is_any_of(name, {"lstm", "gru", "rnn_tanh", "rnn_relu"}) && call.overload == "input") {
      count_recurrence(call, work);
    }
  }
  plan.results = std::max<std::int64_t>(1, output.numel());
  plan.depth = work.flops > 0 ? ratio(work.flops / 2, plan.results) : length;
  if ((name.starts_with("max_pool") || name.starts_with("avg_pool")) && arguments[1].isIntList()) {
    plan.kind = Kind::pooling;
    plan.depth = window_of(call);
    // On a GPU it writes the index of each maximum, wanted or not.
    if (name.starts_with("max")) plan.side_bytes = 8 * plan.results;
  }
  count_composition(name, first, plan);
  if (work.flops == 0) plan.other_flops = nominal_flops(name, plan);
}

bool is_on_device(const at::Tensor& tensor) { return tensor.is_cuda() || tensor.is_meta(); }

bool uses_device(const OperatorCall& call) {
  return std::ranges::any_of(call.inputs, is_on_device) ||
         std::ranges::any_of(call.outputs, is_on_device);
}

bool changes_only_shape(std::string_view name) {
  return is_any_of(name, {"as_strided_", "detach_", "requires_grad_", "resize_", "resize_as_",
                          "set_", "squeeze_", "t_", "transpose_", "unsqueeze_"});
}

// Wherever it runs.
std::optional<OperatorWork> count_work(const OperatorCall& call) {
  const std::string_view name = call.name;
  const std::vector<at::Tensor>& inputs = call.inputs;
  const std::vector<at::Tensor>& outputs = call.outputs;
  const bool has_out_argument = call.overload == "out" || call.overload.ends_with("_out");
  const bool writes_in_place =
      has_out_argument || (name.ends_with('_') && !changes_only_shape(name));
  const bool only_views = std::ranges::all_of(outputs, [&](const at::Tensor& output) {
    return std::ranges::any_of(inputs, [&](auto& input) { return input.is_alias_of(output); });
  });
  if (call.only_allocates() || (only_views && !writes_in_place && name != "item"))
    return std::nullopt;

  OperatorWork work{std::string(call.qualified_name)};
  for (const at::Tensor& output : outputs) work.bytes += bytes_in(output);
  if (!reads_its_inputs(call.qualified_name)) return work;
  // A lookup reads no more of its table than it writes.
  const bool looks_up = is_any_of(name, {"embedding", "gather", "index", "index_select"});
  const std::int64_t written_bytes = work.bytes;
  for (const at::Tensor& input : inputs) {
    const bool is_table = looks_up && &input == &inputs.front();
    work.bytes += is_table ? std::min(bytes_in(input), written_bytes) : bytes_in(input);
  }
  // What it only overwrites is among the inputs, and is not read.
  const bool overwrites = is_any_of(
      name, {"copy_", "exponential_", "fill_", "normal_", "random_", "uniform_", "zero_"});
  if (has_out_argument || overwrites) work.bytes -= written_bytes;
  if (!inputs.empty() && !outputs.empty()) count_arithmetic(call, work);
  if (looks_up) work.plan.kind = Kind::gather;
  return work;
}

}  // namespace

std::optional<OperatorWork> work_of(const OperatorCall& call) {
  return uses_device(call) ? count_work(call) : std::nullopt;
}

std::optional<HostWork> host_work_of(const OperatorCall& call) {
  if (!uses_device(call)) {
    const auto work = count_work(call);
    if (!work) return std::nullopt;
    return HostWork{HostWorkKind::operator_call, work->flops + work->plan.other_flops, work->bytes};
  }
  if (gives_values_to_host(call.qualified_name)) return HostWork{.kind = HostWorkKind::transfer};
  if (!is_any_of(call.name, {"to", "_to_copy", "type_as", "copy_"})) return std::nullopt;
  const at::Tensor& source = call.inputs.at(call.name == "copy_" ? 1 : 0);
  if (is_on_device(source) == is_on_device(call.outputs.at(0))) return std::nullopt;
  return HostWork{.kind = HostWorkKind::transfer, .bytes = bytes_in(call.outputs[0])};
}

void to_json(Json& json, const OperatorWork& work) {
  const OperatorPlan& plan = work.plan;
  json = {work.name.substr(work.name.rfind(':') + 1),
          work.flops,
          work.bytes,
          plan.kind,
          plan.arithmetic,
          plan.launches,
          plan.side_bytes,
          plan.results,
          plan.depth,
          plan.width,
          plan.other_flops};
}

void from_json(const Json& json, OperatorWork& work) {
  work = {.name = "aten::" + json.at(0).get<std::string>(),
          .flops = json.at(1),
          .bytes = json.at(2),
          .plan = {json.at(3), json.at(4), json.at(5), json.at(6), json.at(7), json.at(8),
                   json.at(9), json.at(10)}};
}

}  // namespace warpmark
