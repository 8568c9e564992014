#include <ATen/core/Tensor.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/einsum.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>
#include <gmock/gmock.h>

#include "device/operators/operator_trace.h"

namespace warpmark {
namespace {

at::Tensor zeros(at::IntArrayRef shape, at::ScalarType dtype = at::kFloat) {
  return at::zeros(shape, at::TensorOptions(at::kMeta).dtype(dtype));
}

// Of the last operator in `action`.
OperatorWork work_in(const std::function<void()>& action) {
  const OperatorTrace trace;
  action();
  return trace.operators().back();
}

TEST(OperatorWork, CountsEachContractionOfAnEinsum) {
  const auto flops = [](const char* equation, const std::vector<at::Tensor>& operands) {
    return work_in([&] { at::einsum(equation, operands); }).flops;
  };
  EXPECT_EQ(flops("bij, jk -> bik", {zeros({2, 3, 5}), zeros({5, 7})}), 2 * 2 * 3 * 5 * 7);
  EXPECT_EQ(flops("ij,jk,kl->il", {zeros({2, 3}), zeros({3, 5}), zeros({5, 7})}),
            2 * (2 * 3 * 5 + 2 * 5 * 7));
  EXPECT_EQ(flops("i,j->ij", {zeros({2}), zeros({3})}), 0);
}

TEST(OperatorWork, TellsWhichUnitsMultiply) {
  const auto unit = [](at::ScalarType dtype) {
    return work_in([&] { at::mm(zeros({4, 8}, dtype), zeros({8, 16}, dtype)); }).plan.arithmetic;
  };
  EXPECT_EQ(unit(at::kFloat), ArithmeticUnit::fp32);
  EXPECT_EQ(unit(at::kBFloat16), ArithmeticUnit::fp16_tensor);
  EXPECT_EQ(unit(at::kDouble), ArithmeticUnit::fp64);
}

TEST(OperatorWork, TellsKindsApart) {
  const at::Tensor x = zeros({2, 3, 8, 8});
  const auto kind = [](const std::function<void()>& action) {
    return name_of(work_in(action).plan.kind);
  };
  EXPECT_EQ(kind([&] { x.add(x); }), "elementwise");
  EXPECT_EQ(kind([&] { x.add(zeros({8})); }), "gather");
  EXPECT_EQ(kind([&] { x.sum(1); }), "reduction");
  EXPECT_EQ(kind([&] { x.cumsum(1); }), "scan");
  EXPECT_EQ(kind([&] { x.softmax(1); }), "normalisation");
  const OperatorPlan pooling = work_in([&] { at::avg_pool2d(x, {3}, {1}); }).plan;
  EXPECT_EQ(pooling.kind, OperatorKind::pooling);
  EXPECT_EQ(pooling.depth, 3 * 3);
}

TEST(OperatorWork, CountsOtherArithmeticApartAndNoneForAMove) {
  const at::Tensor x = zeros({4, 8});
  EXPECT_EQ(work_in([&] { x.add(x); }).plan.other_flops, 32);
  EXPECT_EQ(work_in([&] { x.sum(1); }).plan.other_flops, 32);
  EXPECT_EQ(work_in([&] { x.softmax(1); }).plan.other_flops, 5 * 32);
  EXPECT_EQ(work_in([&] { x.t().contiguous(); }).plan.other_flops, 0);
  EXPECT_EQ(work_in([&] { x.mm(x.t()); }).plan.other_flops, 0);
}

TEST(OperatorWork, DoesNotCountAnOutArgumentAsRead) {
  at::Tensor out = zeros({4, 16});
  EXPECT_EQ(work_in([&] { at::mm_out(out, zeros({4, 8}), zeros({8, 16})); }).bytes,
            4 * (4 * 8 + 8 * 16 + 4 * 16));
}

TEST(OperatorWork, DoesNotCountWhatItOverwritesAsRead) {
  const at::Tensor x = zeros({4, 8});
  const at::Tensor other = zeros({4, 8});
  EXPECT_EQ(work_in([&] { x.zero_(); }).bytes, 4 * 32);
  EXPECT_EQ(work_in([&] { x.fill_(2); }).bytes, 4 * 32);
  EXPECT_EQ(work_in([&] { x.copy_(other); }).bytes, 2 * 4 * 32);
  EXPECT_EQ(work_in([&] { x.add_(other); }).bytes, 3 * 4 * 32);
}

TEST(OperatorWork, IsNoneForAConversionThatChangesNothingOrForANewShape) {
  const at::Tensor tensor = zeros({4, 1});
  const OperatorTrace trace;
  tensor.to(tensor.options());
  tensor.squeeze_().unsqueeze_(0).detach_();
  EXPECT_TRUE(trace.operators().empty());
}

}  // namespace
}  // namespace warpmark
