import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

constexpr int tile = 16;

// A block makes a tile of the output, and uses each value that it loads `tile` times.
__global__ void distance_kernel(const float* __restrict__ a, const float* __restrict__ b,
                                float* __restrict__ y, int m, int n, int features) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile + 1];  // Padded, since a warp reads it by columns.
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * tile + ty;
  const int column = blockIdx.x * tile + tx;
  const int b_row = blockIdx.x * tile + ty;
  float sum = 0.0f;
  for (int start = 0; start < features; start += tile) {
    // Threads beyond an edge load zeros. They must not return: all have to reach the barriers.
    const int k = start + tx;
    a_tile[ty][tx] = row < m && k < features ? a[row * features + k] : 0.0f;
    b_tile[ty][tx] = b_row < n && k < features ? b[b_row * features + k] : 0.0f;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < tile; ++i) sum += fabsf(a_tile[ty][i] - b_tile[tx][i]);
    __syncthreads();
  }
  if (row < m && column < n) y[row * n + column] = sum;
}

torch::Tensor pairwise_distance(torch::Tensor a, torch::Tensor b) {
  const int m = a.size(0), n = b.size(0);
  auto y = torch::empty({m, n}, a.options());
  const dim3 grid((n + tile - 1) / tile, (m + tile - 1) / tile);
  distance_kernel<<<grid, dim3(tile, tile)>>>(a.data_ptr<float>(), b.data_ptr<float>(),
                                              y.data_ptr<float>(), m, n, a.size(1));
  return y;
}
"""

extension = load_inline(
    name="pairwise_distance",
    cpp_sources="torch::Tensor pairwise_distance(torch::Tensor a, torch::Tensor b);",
    cuda_sources=cuda_source,
    functions=["pairwise_distance"],
)


class ModelNew(nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return extension.pairwise_distance(a, b)
