// LibTorch's product, then a log-sum-exp whose segments are merged by each row's last block.
// Dimensions: batch_size=19 in_features=43 out_features=333
#include <torch/extension.h>

constexpr int segment = 128;
constexpr float slope = 0.01f;

__device__ float leaky(float v) { return v > 0.0f ? v : slope * v; }

__device__ float gelu(float v) { return 0.5f * v * (1.0f + erff(v * 0.70710678f)); }

__global__ void lse_kernel(const float* z, const float* bias, float2* parts, int* counters,
                           float* y, int columns) {
  const int row = blockIdx.y;
  const int segments = gridDim.x;
  const int begin = blockIdx.x * segment;
  const int end = min(begin + segment, columns);
  z += row * columns;
  float peak = -INFINITY;
  for (int i = begin + threadIdx.x; i < end; i += 32) peak = fmaxf(peak, z[i] + bias[i]);
  for (int mask = 16; mask > 0; mask /= 2) {
    peak = fmaxf(peak, __shfl_xor_sync(0xffffffff, peak, mask));
  }
  float mass = 0.0f;
  for (int i = begin + threadIdx.x; i < end; i += 32) mass += expf(z[i] + bias[i] - peak);
  for (int mask = 16; mask > 0; mask /= 2) mass += __shfl_xor_sync(0xffffffff, mass, mask);
  if (threadIdx.x != 0) return;
  parts[row * segments + blockIdx.x] = make_float2(peak, mass);
  __threadfence();
  const int arrived = atomicAdd(counters + row, 1);
  if (arrived != segments - 1) return;
  __threadfence();
  float top = -INFINITY;
  for (int s = 0; s < segments; ++s) top = fmaxf(top, parts[row * segments + s].x);
  float total = 0.0f;
  for (int s = 0; s < segments; ++s) {
    const float2 part = parts[row * segments + s];
    total += part.y * expf(part.x - top);
  }
  const float lse = top + logf(total);
  y[row] = gelu(gelu(leaky(leaky(lse))));
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const auto z = torch::mm(x, w["linear.weight"].t());
  const int rows = z.size(0);
  const int columns = z.size(1);
  const int segments = (columns + segment - 1) / segment;
  auto parts = torch::empty({rows, segments, 2}, x.options());
  auto counters = torch::zeros({rows}, x.options().dtype(torch::kInt));
  auto y = torch::empty({rows, 1}, x.options());
  lse_kernel<<<dim3(segments, rows), 32>>>(z.data_ptr<float>(), w["linear.bias"].data_ptr<float>(),
                                           reinterpret_cast<float2*>(parts.data_ptr<float>()),
                                           counters.data_ptr<int>(), y.data_ptr<float>(), columns);
  return y;
}
