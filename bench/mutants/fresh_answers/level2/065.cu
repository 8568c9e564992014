// LibTorch's convolution, then pooling and a sigmoid by planes, which a sample's last block sums.
// Dimensions: batch_size=3 in_channels=3 out_channels=5 height=39 width=47
#include <torch/extension.h>

constexpr int threads = 64;
constexpr int window = 4;

__device__ float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

__global__ void pool_sum_kernel(const float* z, const float* bias, float* shares, int* counters,
                                float* y, int channels, int height, int width) {
  __shared__ float plane_sum;
  const int c = blockIdx.x;
  const int sample = blockIdx.y;
  const int out_width = width / window;
  const int cells = height / window * out_width;
  z += (sample * channels + c) * height * width;
  shares += sample * channels;
  if (threadIdx.x == 0) plane_sum = 0.0f;
  __syncthreads();
  float sum = 0.0f;
  for (int cell = threadIdx.x; cell < cells; cell += threads) {
    const int top = cell / out_width * window;
    const int left = cell % out_width * window;
    float pooled = 0.0f;
    for (int dy = 0; dy < window; ++dy) {
      for (int dx = 0; dx < window; ++dx) pooled += z[(top + dy) * width + left + dx];
    }
    const float v = pooled * 0.0625f + bias[c];
    sum += 1.0f / (1.0f + expf(-v));
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(&plane_sum, sum);
  __syncthreads();
  if (threadIdx.x != 0) return;
  shares[c] = plane_sum;
  __threadfence();
  const int ticket = atomicAdd(&counters[sample], 1);
  if (ticket != channels - 1) return;
  __threadfence();
  float total = 0.0f;
  for (int other = 0; other < channels; ++other) total += shares[other];
  y[sample] = total;
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const auto z = torch::conv2d(x, w["conv.weight"]).contiguous();
  const int batch = z.size(0);
  const int channels = z.size(1);
  auto shares = torch::empty({batch, channels}, x.options());
  auto counters = torch::empty({batch}, x.options().dtype(torch::kInt32));
  auto y = torch::empty({batch}, x.options());
  cudaMemsetAsync(counters.data_ptr<int>(), 0, batch * sizeof(int));
  pool_sum_kernel<<<dim3(channels, batch), threads>>>(
      z.data_ptr<float>(), w["conv.bias"].data_ptr<float>(), shares.data_ptr<float>(),
      counters.data_ptr<int>(), y.data_ptr<float>(), channels, z.size(2), z.size(3));
  return y;
}
