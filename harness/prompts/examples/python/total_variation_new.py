import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

constexpr int warps_per_block = 8;

// A warp takes one row. Its lanes read neighbouring addresses, and then add their sums by shuffles.
__global__ void variation_kernel(const float* __restrict__ x, float* __restrict__ y, int rows,
                                 int length) {
  const int row = blockIdx.x * warps_per_block + threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  if (row >= rows) return;  // Whole warps leave, so the full mask below is right.
  const float* values = x + static_cast<int64_t>(row) * length;
  float sum = 0.0f;
  for (int i = lane; i + 1 < length; i += 32) sum += fabsf(values[i + 1] - values[i]);
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (lane == 0) y[row] = sum;
}

torch::Tensor total_variation(torch::Tensor x) {
  const int rows = x.size(0);
  auto y = torch::empty({rows}, x.options());
  const int blocks = (rows + warps_per_block - 1) / warps_per_block;
  variation_kernel<<<blocks, 32 * warps_per_block>>>(x.data_ptr<float>(), y.data_ptr<float>(), rows,
                                                     x.size(1));
  return y;
}
"""

extension = load_inline(
    name="total_variation",
    cpp_sources="torch::Tensor total_variation(torch::Tensor x);",
    cuda_sources=cuda_source,
    functions=["total_variation"],
)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.total_variation(x)
