import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

__global__ void shifted_softsign_kernel(const float* x, const float* shift, float* y, int64_t n,
                                        int features) {
  const int64_t i = blockIdx.x * static_cast<int64_t>(blockDim.x) + threadIdx.x;
  if (i >= n) return;
  const float shifted = x[i] + shift[i % features];
  y[i] = shifted / (1.0f + fabsf(shifted));
}

torch::Tensor shifted_softsign(torch::Tensor x, torch::Tensor shift) {
  auto y = torch::empty_like(x);
  const int threads = 256;
  const int blocks = (x.numel() + threads - 1) / threads;
  shifted_softsign_kernel<<<blocks, threads>>>(x.data_ptr<float>(), shift.data_ptr<float>(),
                                               y.data_ptr<float>(), x.numel(), x.size(1));
  return y;
}
"""

extension = load_inline(
    name="shifted_softsign",
    cpp_sources="torch::Tensor shifted_softsign(torch::Tensor x, torch::Tensor shift);",
    cuda_sources=cuda_source,
    functions=["shifted_softsign"],
)


class ModelNew(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.randn(features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.shifted_softsign(x, self.shift)
