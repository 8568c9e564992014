import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

// Seven operators become one pass over memory. A block takes one plane, so each thread reads its
// channel's weights once.
__global__ void gated_blend_kernel(const float* __restrict__ a, const float* __restrict__ b,
                                   const float* __restrict__ gate, const float* __restrict__ shift,
                                   float* __restrict__ y, int channels, int plane_size) {
  const int channel = blockIdx.x % channels;
  const float g = 1.0f / (1.0f + expf(-gate[channel]));
  const float s = shift[channel];
  const int64_t start = static_cast<int64_t>(blockIdx.x) * plane_size;
  for (int i = threadIdx.x; i < plane_size; i += blockDim.x) {
    const float blend = g * a[start + i] + (1.0f - g) * b[start + i] + s;
    y[start + i] = blend * blend;
  }
}

torch::Tensor gated_blend(torch::Tensor a, torch::Tensor b, torch::Tensor gate,
                          torch::Tensor shift) {
  auto y = torch::empty_like(a);
  const int planes = a.size(0) * a.size(1);
  gated_blend_kernel<<<planes, 256>>>(a.data_ptr<float>(), b.data_ptr<float>(),
                                      gate.data_ptr<float>(), shift.data_ptr<float>(),
                                      y.data_ptr<float>(), a.size(1), a.size(2) * a.size(3));
  return y;
}
"""

extension = load_inline(
    name="gated_blend",
    cpp_sources=(
        "torch::Tensor gated_blend(torch::Tensor, torch::Tensor, torch::Tensor, torch::Tensor);"
    ),
    cuda_sources=cuda_source,
    functions=["gated_blend"],
)


class ModelNew(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(channels, 1, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return extension.gated_blend(a, b, self.gate, self.shift)
