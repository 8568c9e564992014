// LibTorch's product, then a block for each row that activates and normalises it in the output.
// Dimensions: batch_size=7 in_features=51 out_features=448
#include <torch/extension.h>

constexpr int threads = 160;
constexpr int groups = 64;
constexpr float epsilon = 1e-5f;

__global__ void swish_norm_kernel(const float* z, const float* linear_bias, const float* bias,
                                  const float* gamma, const float* beta, float* y, int columns) {
  __shared__ float means[groups];
  __shared__ float factors[groups];
  const int members = columns / groups;
  z += blockIdx.x * columns;
  y += blockIdx.x * columns;
  for (int i = threadIdx.x; i < columns; i += threads) {
    const float v = z[i] + linear_bias[i];
    y[i] = v / (1.0f + expf(-v)) + bias[i];
  }
  __syncthreads();
  if (threadIdx.x < groups) {
    const float* member = y + threadIdx.x * members;
    float sum = 0.0f;
    for (int j = 0; j < members; ++j) sum += member[j];
    const float mean = sum / members;
    float squares = 0.0f;
    for (int j = 0; j < members; ++j) squares += (member[j] - mean) * (member[j] - mean);
    means[threadIdx.x] = mean;
    factors[threadIdx.x] = rsqrtf(squares / members + epsilon);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < columns; i += threads) {
    const int group = i / members;
    y[i] = (y[i] - means[group]) * factors[group] * gamma[i] + beta[i];
  }
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const auto z = torch::mm(x, w["matmul.weight"].t());
  auto y = torch::empty_like(z);
  swish_norm_kernel<<<z.size(0), threads>>>(
      z.data_ptr<float>(), w["matmul.bias"].data_ptr<float>(), w["bias"].data_ptr<float>(),
      w["group_norm.weight"].data_ptr<float>(), w["group_norm.bias"].data_ptr<float>(),
      y.data_ptr<float>(), z.size(1));
  return y;
}
