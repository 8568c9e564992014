// LibTorch's products, a fused sigmoid, and a logsumexp whose pieces a row's last warp merges.
// Dimensions: batch_size=6 input_size=45 hidden_size=53 output_size=333
#include <torch/extension.h>

constexpr int threads = 128;
constexpr int piece = 96;

__device__ float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

__device__ float warp_max(float value) {
  for (int mask = 16; mask > 0; mask >>= 1)
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, mask));
  return value;
}

__global__ void sigmoid_kernel(float* hidden, const float* bias, int columns, int count) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i >= count) return;
  const float v = hidden[i] + bias[i % columns];
  hidden[i] = 1.0f / (1.0f + expf(-v));
}

__global__ void logsumexp_kernel(const float* z, const float* bias, float* peaks, float* sums,
                                 int* counters, float* y, int columns) {
  const int row = blockIdx.y;
  const int pieces = gridDim.x;
  const int start = blockIdx.x * piece;
  const int end = min(start + piece, columns);
  z += row * columns;
  peaks += row * pieces;
  sums += row * pieces;
  float peak = -INFINITY;
  for (int i = start + threadIdx.x; i < end; i += 32) peak = fmaxf(peak, z[i] + bias[i]);
  peak = warp_max(peak);
  float sum = 0.0f;
  for (int i = start + threadIdx.x; i < end; i += 32) sum += expf(z[i] + bias[i] - peak);
  sum = warp_sum(sum);
  if (threadIdx.x != 0) return;
  peaks[blockIdx.x] = peak;
  sums[blockIdx.x] = sum;
  __threadfence();
  const int ticket = atomicAdd(&counters[row], 1);
  if (ticket != pieces - 1) return;
  __threadfence();
  float row_peak = -INFINITY;
  for (int p = 0; p < pieces; ++p) row_peak = fmaxf(row_peak, peaks[p]);
  float total = 0.0f;
  for (int p = 0; p < pieces; ++p) total += sums[p] * expf(peaks[p] - row_peak);
  y[row] = row_peak + logf(total);
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  auto hidden = torch::linear(x, w["linear1.weight"]);
  const int count = hidden.numel();
  sigmoid_kernel<<<(count + threads - 1) / threads, threads>>>(
      hidden.data_ptr<float>(), w["linear1.bias"].data_ptr<float>(), hidden.size(1), count);
  const auto z = torch::linear(hidden, w["linear2.weight"]);
  const int rows = z.size(0);
  const int columns = z.size(1);
  const int pieces = (columns + piece - 1) / piece;
  auto peaks = torch::empty({rows, pieces}, x.options());
  auto sums = torch::empty({rows, pieces}, x.options());
  auto counters = torch::zeros({rows}, x.options().dtype(torch::kInt32));
  auto y = torch::empty({rows}, x.options());
  logsumexp_kernel<<<dim3(pieces, rows), 32>>>(
      z.data_ptr<float>(), w["linear2.bias"].data_ptr<float>(), peaks.data_ptr<float>(),
      sums.data_ptr<float>(), counters.data_ptr<int>(), y.data_ptr<float>(), columns);
  return y;
}
