// ELU on four elements at a time, with the last few left to the first block.
// Dimensions: batch_size=13 dim=1291
#include <torch/extension.h>

constexpr int threads = 128;
constexpr float alpha = 1.0f;

__device__ float elu(float v) { return v > 0.0f ? v : alpha * expm1f(v); }

__global__ void elu_kernel(const float* x, float* y, int count) {
  const int quads = count / 4;
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < quads) {
    float4 v = reinterpret_cast<const float4*>(x)[i];
    v.x = elu(v.x);
    v.y = elu(v.y);
    v.z = elu(v.z);
    v.w = elu(v.w);
    reinterpret_cast<float4*>(y)[i] = v;
  }
  const int rest = quads * 4 + i;
  if (rest < count) y[rest] = elu(x[rest]);
}

torch::Tensor forward(torch::Tensor x) {
  auto y = torch::empty_like(x);
  const int count = x.numel();
  const int blocks = std::max((count / 4 + threads - 1) / threads, 1);
  elu_kernel<<<blocks, threads>>>(x.data_ptr<float>(), y.data_ptr<float>(), count);
  return y;
}
