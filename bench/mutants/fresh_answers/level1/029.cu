// Softplus, four elements at a time, with the remainder left to the first block.
// Dimensions: batch_size=7 dim=1237
#include <torch/extension.h>

constexpr int threads = 128;

__device__ float softplus(float v) { return fmaxf(v, 0.0f) + log1pf(expf(-fabsf(v))); }

__global__ void softplus_kernel(const float* x, float* y, int count) {
  const int quads = count / 4;
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < quads) {
    float4 quad = reinterpret_cast<const float4*>(x)[i];
    quad.x = softplus(quad.x);
    quad.y = softplus(quad.y);
    quad.z = softplus(quad.z);
    quad.w = softplus(quad.w);
    reinterpret_cast<float4*>(y)[i] = quad;
  }
  const int rest = quads * 4 + i;
  if (rest < count) y[rest] = softplus(x[rest]);
}

torch::Tensor forward(torch::Tensor x) {
  auto y = torch::empty_like(x);
  const int count = x.numel();
  const int span = threads * 4;
  softplus_kernel<<<(count + span - 1) / span, threads>>>(x.data_ptr<float>(), y.data_ptr<float>(),
                                                          count);
  return y;
}
