// The KL divergence in one launch: a block for each row, and the last to finish takes the mean.
// Dimensions: batch_size=37 features=301
#include <torch/extension.h>

constexpr int threads = 128;

// The last block wraps this back to zero, ready for the next call.
__device__ unsigned int finished = 0;

__device__ float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float partial[threads / 32];
  const int lane = threadIdx.x % 32;
  value = warp_sum(value);
  if (lane == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(lane < threads / 32 ? partial[lane] : 0.0f);
}

__global__ void kl_kernel(const float* predictions, const float* targets, float* row_losses,
                          float* loss, int rows, int columns) {
  __shared__ bool is_last;
  predictions += blockIdx.x * columns;
  targets += blockIdx.x * columns;
  float sum = 0.0f;
  for (int i = threadIdx.x; i < columns; i += threads) {
    const float target = targets[i];
    if (target > 0.0f) sum += target * (logf(target) - logf(predictions[i]));
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    row_losses[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&finished, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  float total = 0.0f;
  for (int row = threadIdx.x; row < rows; row += threads) total += row_losses[row];
  total = block_sum(total);
  if (threadIdx.x == 0) loss[0] = total / rows;
}

torch::Tensor forward(torch::Tensor predictions, torch::Tensor targets) {
  const int rows = predictions.size(0);
  auto row_losses = torch::empty({rows}, predictions.options());
  auto loss = torch::empty({}, predictions.options());
  kl_kernel<<<rows, threads>>>(predictions.data_ptr<float>(), targets.data_ptr<float>(),
                               row_losses.data_ptr<float>(), loss.data_ptr<float>(), rows,
                               predictions.size(1));
  return loss;
}
