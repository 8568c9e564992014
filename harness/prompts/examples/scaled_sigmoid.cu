#include <torch/extension.h>

__global__ void scaled_sigmoid_kernel(const float* __restrict__ x, const float* __restrict__ scale,
                                      float* __restrict__ y, int64_t n, int columns) {
  const int64_t i = blockIdx.x * static_cast<int64_t>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] = 1.0f / (1.0f + expf(-x[i] * scale[i % columns]));
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  auto y = torch::empty_like(x);
  const int threads = 256;
  const int blocks = (x.numel() + threads - 1) / threads;
  scaled_sigmoid_kernel<<<blocks, threads>>>(x.data_ptr<float>(), w["scale"].data_ptr<float>(),
                                             y.data_ptr<float>(), x.numel(), x.size(1));
  return y;
}
