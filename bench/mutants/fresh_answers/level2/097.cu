// LibTorch's linear layer, the moments of each half of the batch on its own stream, then the rest.
// Dimensions: batch_size=53 in_features=29 out_features=75
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

constexpr int threads = 64;
constexpr float epsilon = 1e-5f;

// Welford's mean and sum of squared deviations, for each column of a range of rows.
__global__ void moments_kernel(const float* z, float* moments, int begin, int end, int columns) {
  const int column = blockIdx.x * threads + threadIdx.x;
  if (column >= columns) return;
  float mean = 0.0f;
  float spread = 0.0f;
  for (int row = begin; row < end; ++row) {
    const float value = z[row * columns + column];
    const float delta = value - mean;
    mean += delta / (row - begin + 1);
    spread += delta * (value - mean);
  }
  moments[column] = mean;
  moments[columns + column] = spread;
}

__global__ void swish_kernel(const float* z, const float* upper, const float* lower,
                             const float* gamma, const float* beta, const float* bias, float* y,
                             int split, int rows, int columns) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i >= rows * columns) return;
  const int column = i % columns;
  const float share = static_cast<float>(rows - split) / rows;
  const float gap = lower[column] - upper[column];
  const float mean = upper[column] + gap * share;
  const float within = upper[columns + column] + lower[columns + column];
  const float variance = (within + gap * gap * split * share) / rows;
  const float v =
      (z[i] - mean) * rsqrtf(variance + epsilon) * gamma[column] + beta[column] + bias[0];
  y[i] = v / (1.0f + expf(-v));
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  static cudaStream_t side = nullptr;
  static cudaEvent_t forked, joined;
  if (side == nullptr) {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  }
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  const int rows = x.size(0);
  const int columns = w["matmul.weight"].size(0);
  const int split = rows / 2;
  const int blocks = (columns + threads - 1) / threads;
  auto upper = torch::empty({2, columns}, x.options());
  auto lower = torch::empty({2, columns}, x.options());
  auto y = torch::empty({rows, columns}, x.options());
  const auto z = torch::linear(x, w["matmul.weight"], w["matmul.bias"]);
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked, 0);
  moments_kernel<<<blocks, threads, 0, side>>>(z.data_ptr<float>(), lower.data_ptr<float>(), split,
                                               rows, columns);
  cudaEventRecord(joined, side);
  moments_kernel<<<blocks, threads, 0, stream>>>(z.data_ptr<float>(), upper.data_ptr<float>(), 0,
                                                 split, columns);
  cudaStreamWaitEvent(stream, joined, 0);
  const int count = rows * columns;
  swish_kernel<<<(count + threads - 1) / threads, threads, 0, stream>>>(
      z.data_ptr<float>(), upper.data_ptr<float>(), lower.data_ptr<float>(),
      w["bn.weight"].data_ptr<float>(), w["bn.bias"].data_ptr<float>(), w["bias"].data_ptr<float>(),
      y.data_ptr<float>(), split, rows, columns);
  return y;
}
