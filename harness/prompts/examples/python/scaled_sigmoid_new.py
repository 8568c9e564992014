import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

__global__ void scaled_sigmoid_kernel(const float* __restrict__ x, const float* __restrict__ scale,
                                      float* __restrict__ y, int64_t n, int columns) {
  const int64_t i = blockIdx.x * static_cast<int64_t>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] = 1.0f / (1.0f + expf(-x[i] * scale[i % columns]));
}

torch::Tensor scaled_sigmoid(torch::Tensor x, torch::Tensor scale) {
  auto y = torch::empty_like(x);
  const int threads = 256;
  const int blocks = (x.numel() + threads - 1) / threads;
  scaled_sigmoid_kernel<<<blocks, threads>>>(x.data_ptr<float>(), scale.data_ptr<float>(),
                                             y.data_ptr<float>(), x.numel(), x.size(1));
  return y;
}
"""

extension = load_inline(
    name="scaled_sigmoid",
    cpp_sources="torch::Tensor scaled_sigmoid(torch::Tensor x, torch::Tensor scale);",
    cuda_sources=cuda_source,
    functions=["scaled_sigmoid"],
)


class ModelNew(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(columns))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.scaled_sigmoid(x, self.scale)
