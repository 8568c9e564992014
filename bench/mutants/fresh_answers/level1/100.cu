// The hinge loss in one launch: each block sums some rows, and the last to finish adds the sums.
// Dimensions: batch_size=173
#include <torch/extension.h>

constexpr int threads = 128;
constexpr int blocks = 11;

__global__ void hinge_kernel(const float* predictions, const float* targets, float* partials,
                             int* counter, float* loss, int size) {
  __shared__ float tree[threads];
  const int t = threadIdx.x;
  float sum = 0.0f;
  for (int row = blockIdx.x; row < size; row += blocks) {
    for (int column = t; column < size; column += threads) {
      const float margin = 1.0f - predictions[row * size + column] * targets[column];
      sum += fmaxf(margin, 0.0f);
    }
  }
  tree[t] = sum;
  __syncthreads();
  for (int span = threads / 2; span > 0; span /= 2) {
    if (t < span) tree[t] += tree[t + span];
    __syncthreads();
  }
  if (t != 0) return;
  partials[blockIdx.x] = tree[0];
  __threadfence();
  const int arrived = atomicAdd(counter, 1);
  if (arrived == blocks - 1) {
    __threadfence();
    float total = 0.0f;
    for (int b = 0; b < blocks; ++b) total += partials[b];
    loss[0] = total / (static_cast<float>(size) * size);
  }
}

torch::Tensor forward(torch::Tensor predictions, torch::Tensor targets) {
  auto partials = torch::empty({blocks}, predictions.options());
  auto counter = torch::zeros({1}, predictions.options().dtype(torch::kInt));
  auto loss = torch::empty({}, predictions.options());
  hinge_kernel<<<blocks, threads>>>(predictions.data_ptr<float>(), targets.data_ptr<float>(),
                                    partials.data_ptr<float>(), counter.data_ptr<int>(),
                                    loss.data_ptr<float>(), predictions.size(0));
  return loss;
}
