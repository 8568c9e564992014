// LibTorch's linear layer, column statistics, then a softmax that stages its row in the output.
// Dimensions: batch_size=21 in_features=39 out_features=149
#include <torch/extension.h>

constexpr int threads = 96;

__device__ float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

__global__ void statistics_kernel(const float* z, float* means, float* factors, int rows,
                                  int columns) {
  const int column = blockIdx.x * threads + threadIdx.x;
  if (column >= columns) return;
  float sum = 0.0f;
  for (int row = 0; row < rows; ++row) sum += z[row * columns + column];
  const float mean = sum / rows;
  float squares = 0.0f;
  for (int row = 0; row < rows; ++row) {
    const float centred = z[row * columns + column] - mean;
    squares += centred * centred;
  }
  means[column] = mean;
  factors[column] = rsqrtf(squares / rows + 1e-5f);
}

__global__ void softmax_kernel(const float* z, const float* means, const float* factors,
                               const float* weight, const float* bias, const float* scale, float* y,
                               int columns) {
  const int lane = threadIdx.x % 32;
  z += blockIdx.x * columns;
  y += blockIdx.x * columns;
  for (int i = threadIdx.x; i < columns; i += threads) {
    const float normalised = (z[i] - means[i]) * factors[i];
    y[i] = scale[0] * (normalised * weight[i] + bias[i]);
  }
  __syncthreads();
  // Every warp reduces the whole row, so that none needs another's result.
  float peak = -INFINITY;
  for (int i = lane; i < columns; i += 32) peak = fmaxf(peak, y[i]);
  for (int mask = 16; mask > 0; mask >>= 1)
    peak = fmaxf(peak, __shfl_xor_sync(0xffffffff, peak, mask));
  float sum = 0.0f;
  for (int i = lane; i < columns; i += 32) sum += expf(y[i] - peak);
  sum = warp_sum(sum);
  __syncthreads();
  for (int i = threadIdx.x; i < columns; i += threads) y[i] = expf(y[i] - peak) / sum;
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const auto z = torch::linear(x, w["gemm.weight"], w["gemm.bias"]);
  const int rows = z.size(0);
  const int columns = z.size(1);
  auto means = torch::empty({columns}, x.options());
  auto factors = torch::empty({columns}, x.options());
  auto y = torch::empty_like(z);
  statistics_kernel<<<(columns + threads - 1) / threads, threads>>>(
      z.data_ptr<float>(), means.data_ptr<float>(), factors.data_ptr<float>(), rows, columns);
  softmax_kernel<<<rows, threads>>>(z.data_ptr<float>(), means.data_ptr<float>(),
                                    factors.data_ptr<float>(), w["bn.weight"].data_ptr<float>(),
                                    w["bn.bias"].data_ptr<float>(), w["scale"].data_ptr<float>(),
                                    y.data_ptr<float>(), columns);
  return y;
}
