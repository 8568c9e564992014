#include "device/virtual/virtual_tensors.h"

#include <gmock/gmock.h>
#include <torch/types.h>

#include "device/device.h"
#include "device/memory/virtual_memory.h"
#include "device/operators/operator_trace.h"

namespace warpmark {
namespace {

class VirtualTensors : public testing::Test {
 protected:
  static bool is_device_memory(const void* address) {
    return VirtualMemory::of_this_process().find(address, 1) != nullptr;
  }

  std::unique_ptr<Device> device = open_device({});
  torch::Tensor x = torch::arange(6, torch::dtype(torch::kFloat).device(torch::kCUDA)).view({2, 3});
};

TEST_F(VirtualTensors, OperatorsTakeAndGiveCudaTensors) {
  const torch::Tensor product = torch::matmul(x, torch::cat({x, x}).t());
  EXPECT_EQ(product.device(), torch::Device("cuda:0"));
  EXPECT_EQ(product.key_set().highestBackendKey(), c10::BackendComponent::CUDABit);
  EXPECT_EQ(product[1][3].item<float>(), 50);
  EXPECT_TRUE(std::get<1>(x.max(1)).is_cuda());
  EXPECT_TRUE(x.is_cuda());
}

TEST_F(VirtualTensors, HaveHalfPrecisionOperatorsThatTheCpuLacks) {
  for (const auto type : {torch::kHalf, torch::kBFloat16}) {
    const torch::Tensor mean = torch::avg_pool3d(x.to(type).view({1, 1, 2, 3}), {1, 2, 3});
    EXPECT_TRUE(mean.is_cuda());
    EXPECT_EQ(mean.scalar_type(), type);
    EXPECT_EQ(mean.item<float>(), 2.5);
  }
}

TEST_F(VirtualTensors, MovingBetweenDevicesCopies) {
  const torch::Tensor on_cpu = x.cpu();
  const torch::Tensor back = on_cpu.to(torch::kCUDA);
  on_cpu.zero_();
  EXPECT_TRUE(on_cpu.is_cpu());
  EXPECT_TRUE(back.is_cuda());
  EXPECT_EQ(x.sum().item<float>() + back.sum().item<float>(), 30);
  EXPECT_TRUE(on_cpu.copy_(x).is_cpu());
  EXPECT_TRUE(on_cpu.type_as(x).is_cuda());
  EXPECT_TRUE(x.to(torch::kCUDA).is_same(x));
  // This is how a module moves its parameters.
  on_cpu.set_data(back);
  EXPECT_TRUE(on_cpu.is_cuda());
  EXPECT_EQ(on_cpu.sum().item<float>(), 15);
}

TEST_F(VirtualTensors, MixingDevicesFailsAsOnAGpu) {
  EXPECT_THROW(x + torch::ones({2, 3}), c10::Error);
  EXPECT_TRUE((torch::tensor(2.0) * x).is_cuda());
  EXPECT_THROW(torch::ones({1}, torch::Device("cuda:1")), c10::Error);
}

TEST_F(VirtualTensors, AFailedOperatorLeavesTheLabelsOn) {
  EXPECT_THROW(torch::matmul(x, x), c10::Error);
  EXPECT_TRUE(x.is_cuda());
}

TEST_F(VirtualTensors, OnlyLiveCudaTensorsAreDeviceMemory) {
  const torch::Tensor on_cpu = x.cpu();
  torch::Tensor unset = torch::empty_like(x);
  const void* address = unset.data_ptr();
  EXPECT_TRUE(unset.isnan().all().item<bool>());
  EXPECT_FALSE(is_device_memory(on_cpu.data_ptr()));
  EXPECT_TRUE(is_device_memory(address));
  unset.reset();
  EXPECT_FALSE(is_device_memory(address));
}

TEST_F(VirtualTensors, GrowingATensorMovesItAndItsViews) {
  const torch::Tensor row = x[1];
  const void* before = x.data_ptr();
  x.resize_({100, 3});
  EXPECT_FALSE(is_device_memory(before));
  EXPECT_TRUE(VirtualMemory::is_device_address(x.data_ptr()));
  EXPECT_EQ(row.data_ptr<float>(), x.data_ptr<float>() + 3);
  EXPECT_EQ(row.sum().item<float>(), 12);
  torch::Tensor result = torch::empty({0}, x.options());
  EXPECT_TRUE(is_device_memory(torch::neg_out(result, row).data_ptr()));
}

TEST_F(VirtualTensors, ACpuScalarStaysReadableWhenAResultSharesIt) {
  const torch::Tensor scalar = torch::tensor(2.0);
  EXPECT_EQ(torch::broadcast_tensors({x, scalar})[1].sum().item<float>(), 12);
  EXPECT_EQ(scalar.item<float>(), 2);
  EXPECT_FALSE(device->synchronize());
}

TEST_F(VirtualTensors, ABlobMustLieInLiveDeviceMemory) {
  const torch::Tensor blob = torch::from_blob(x.data_ptr<float>() + 4, {2}, x.options());
  EXPECT_EQ(blob.sum().item<float>(), 9);
  float on_host = 0;
  EXPECT_THROW(torch::from_blob(&on_host, {1}, x.options()), c10::Error);
  EXPECT_THROW(torch::from_blob(x.data_ptr(), {7}, x.options()), c10::Error);
  x.reset();
  EXPECT_THROW(blob.sum(), c10::Error);
  EXPECT_TRUE(blob.is_cuda());
}

TEST_F(VirtualTensors, TraceCountsOnlyOutermostWorkOnTheDevice) {
  const torch::Tensor weight = torch::ones({5, 3}, x.options());
  const OperatorTrace trace;
  torch::ones({4}).sum();
  torch::empty_like(x);
  torch::linear(x.contiguous(), weight).t().relu_().sum(0);

  using testing::FieldsAre;
  EXPECT_THAT(trace.operators(),
              testing::ElementsAre(
                  FieldsAre("aten::linear", 2 * 2 * 5 * 3, 4 * (6 + 15 + 10), 3, testing::_),
                  FieldsAre("aten::relu_", 0, 4 * (10 + 10), 1, testing::_),
                  FieldsAre("aten::sum", 0, 4 * (10 + 2), 5, testing::_)));
}

}  // namespace
}  // namespace warpmark
