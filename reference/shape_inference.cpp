// Shapes are inferred by running a problem on LibTorch's meta device, which has no data. These
// operators have their meta kernels in Python, so a C++ process needs its own.

#include <ATen/ExpandUtils.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/ConvUtils.h>
#include <ATen/native/Pool.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/replication_pad2d.h>
#include <ATen/ops/result_type.h>
#include <torch/library.h>

#include <algorithm>

namespace warpmark {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

// For operators whose first result is like their first argument. Further results, such as a
// norm's statistics, serve only the backward pass.
void like_first_argument(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::size_t arguments = op.schema().arguments().size();
  const at::Tensor first = torch::jit::peek(*stack, 0, arguments).toTensor();
  torch::jit::drop(*stack, arguments);
  stack->emplace_back(at::empty_like(first));
  for (std::size_t i = 1; i < op.schema().returns().size(); ++i) {
    stack->emplace_back(first.new_empty({0}));
  }
}

// For operators that reduce all of their first argument to one number.
void one_element(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const at::Tensor first =
      torch::jit::pop(*stack, op.schema().arguments().size()).front().toTensor();
  stack->emplace_back(first.new_empty({}));
}

// For variances and deviations, with or without their means.
void like_mean(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  // The arguments are self, dim, correction and keepdim.
  const std::vector<c10::IValue> arguments = torch::jit::pop(*stack, 4);
  const auto axes =
      arguments[1].isNone() ? std::vector<std::int64_t>() : arguments[1].toIntVector();
  for (std::size_t i = 0; i < op.schema().returns().size(); ++i) {
    stack->emplace_back(arguments[0].toTensor().mean(axes, arguments[3].toBool()));
  }
}

at::Tensor huber_loss(const at::Tensor& input, const at::Tensor& target, std::int64_t reduction,
                      double /*delta*/) {
  return reduction == at::Reduction::None ? input.sub(target) : input.new_empty({});
}

at::Tensor reflection_pad2d(const at::Tensor& input, at::IntArrayRef padding) {
  return at::replication_pad2d(input, padding);
}

at::Tensor subtract_from(const at::Tensor& subtrahend, const at::Tensor& minuend,
                         const at::Scalar& /*alpha*/) {
  return minuend.sub(subtrahend);
}

// As for nn.Unfold.
at::Tensor im2col(const at::Tensor& input, at::IntArrayRef kernel, at::IntArrayRef dilation,
                  at::IntArrayRef padding, at::IntArrayRef stride) {
  std::int64_t places = 1;
  for (const int axis : {0, 1}) {
    const std::int64_t reach = dilation.at(axis) * (kernel.at(axis) - 1) + 1;
    places *= (input.size(axis - 2) + 2 * padding.at(axis) - reach) / stride.at(axis) + 1;
  }
  const std::int64_t rows = input.size(-3) * kernel[0] * kernel[1];
  return input.dim() == 3 ? input.new_empty({rows, places})
                          : input.new_empty({input.size(0), rows, places});
}

at::Tensor& resize_like(const at::Tensor& input, at::Tensor& result) {
  result.resize_(input.sizes());
  return result;
}

at::Tensor& where_out(const at::Tensor& condition, const at::Tensor& chosen,
                      const at::Tensor& other, at::Tensor& result) {
  result.resize_(at::infer_size(condition.sizes(), at::infer_size(chosen.sizes(), other.sizes())));
  return result;
}

at::Tensor where(const at::Tensor& condition, const at::Tensor& chosen, const at::Tensor& other) {
  at::Tensor result = condition.new_empty({0}, at::result_type(chosen, other));
  return where_out(condition, chosen, other, result);
}

at::Tensor floor_divide(const at::Tensor& dividend, const at::Tensor& divisor) {
  return dividend.div(divisor, "floor");
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> embedding_bag(
    const at::Tensor& table, const at::Tensor& /*indices*/, const at::Tensor& offsets,
    bool /*scale_grad_by_freq*/, std::int64_t /*mode*/, bool /*sparse*/,
    const OptionalTensor& /*per_sample_weights*/, bool include_last_offset,
    std::int64_t /*padding_index*/) {
  const at::Tensor unused = offsets.new_empty({0});
  const std::int64_t bags = offsets.size(0) - (include_last_offset ? 1 : 0);
  return {table.new_empty({bags, table.size(1)}), unused, unused, unused};
}

at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight,
                       const OptionalTensor& /*bias*/, at::IntArrayRef stride,
                       at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
                       at::IntArrayRef output_padding, std::int64_t groups) {
  return input.new_empty(
      transposed
          ? at::native::conv_input_size(input.sizes(), weight.sizes(), padding, output_padding,
                                        stride, dilation, groups)
          : at::native::conv_output_size(input.sizes(), weight.sizes(), padding, stride, dilation));
}

at::Tensor adaptive_pool(const at::Tensor& input, at::IntArrayRef output_size) {
  std::vector<std::int64_t> shape = input.sizes().vec();
  TORCH_CHECK(shape.size() > output_size.size(), "the input has too few dimensions to pool");
  std::ranges::copy_backward(output_size, shape.end());
  return input.new_empty(shape);
}

std::tuple<at::Tensor, at::Tensor> max_pool3d(const at::Tensor& input, at::IntArrayRef kernel,
                                              at::IntArrayRef stride, at::IntArrayRef padding,
                                              at::IntArrayRef dilation, bool ceil_mode) {
  std::vector<std::int64_t> extents;
  for (int axis = 0; axis < 3; ++axis) {
    const auto of = [&](at::IntArrayRef values) {
      return values.at(values.size() == 1 ? 0 : axis);
    };
    extents.push_back(at::native::pooling_output_shape(
        input.size(axis - 3), of(kernel), of(padding), of(stride.empty() ? kernel : stride),
        of(dilation), ceil_mode));
  }
  const at::Tensor output = adaptive_pool(input, extents);
  return {output, at::empty_like(output, at::kLong)};
}

at::Tensor index_select(const at::Tensor& input, std::int64_t dim, const at::Tensor& indices) {
  std::vector<std::int64_t> shape = input.sizes().vec();
  shape.at(at::maybe_wrap_dim(dim, input.dim())) = indices.numel();
  return input.new_empty(shape);
}

TORCH_LIBRARY_IMPL(aten, Meta, library) {
  for (const char* name :
       {"_logcumsumexp", "channel_shuffle", "flip", "hardswish", "hardtanh", "log_sigmoid_forward",
        "native_batch_norm", "native_group_norm", "native_layer_norm", "relu", "roll"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&like_first_argument>());
  }
  for (const char* name : {"dot", "max", "median", "min", "prod", "trace"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&one_element>());
  }
  for (const char* name :
       {"std.correction", "std_mean.correction", "var.correction", "var_mean.correction"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&like_mean>());
  }
  library.impl("_adaptive_avg_pool2d", adaptive_pool);
  library.impl("_adaptive_avg_pool3d", adaptive_pool);
  library.impl("_embedding_bag_forward_only", embedding_bag);
  library.impl("abs.out", resize_like);
  library.impl("convolution_overrideable", convolution);
  library.impl("floor_divide", floor_divide);
  library.impl("huber_loss", huber_loss);
  library.impl("im2col", im2col);
  library.impl("index_select", index_select);
  library.impl("logical_not.out", resize_like);
  library.impl("max_pool3d_with_indices", max_pool3d);
  library.impl("reflection_pad2d", reflection_pad2d);
  library.impl("rsub.Tensor", subtract_from);
  library.impl("where.self", where);
  library.impl("where.self_out", where_out);
}

}  // namespace
}  // namespace warpmark
