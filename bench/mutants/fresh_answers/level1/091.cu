// A reverse cumulative sum, one block for each row, whose warps pass totals through a workspace.
// Dimensions: batch_size=5 length=1171
#include <torch/extension.h>

constexpr int warps = 4;
constexpr int items = 4;
constexpr int span = warps * 32 * items;

__global__ void scan_kernel(const float* x, float* y, float* totals, int length) {
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  x += blockIdx.x * length;
  y += blockIdx.x * length;
  totals += blockIdx.x * warps;
  float carry = 0.0f;
  for (int base = 0; base < length; base += span) {
    const int first = base + threadIdx.x * items;
    float own[items] = {};
    for (int j = 0; j < items; ++j) {
      if (first + j < length) own[j] = x[length - 1 - first - j];
    }
    for (int j = 1; j < items; ++j) own[j] += own[j - 1];
    float running = own[items - 1];
    for (int reach = 1; reach < 32; reach *= 2) {
      const float lower = __shfl_up_sync(0xffffffff, running, reach);
      if (lane >= reach) running += lower;
    }
    if (lane == 31) totals[warp] = running;
    __syncthreads();
    const float previous = __shfl_up_sync(0xffffffff, running, 1);
    float before = lane == 0 ? carry : carry + previous;
    for (int other = 0; other < warps; ++other) {
      const float total = totals[other];
      if (other < warp) before += total;
      carry += total;
    }
    for (int j = 0; j < items; ++j) {
      if (first + j < length) y[length - 1 - first - j] = before + own[j];
    }
    __syncthreads();
  }
}

torch::Tensor forward(torch::Tensor x) {
  auto y = torch::empty_like(x);
  auto totals = torch::empty({x.size(0), warps}, x.options());
  scan_kernel<<<x.size(0), warps * 32>>>(x.data_ptr<float>(), y.data_ptr<float>(),
                                         totals.data_ptr<float>(), x.size(1));
  return y;
}
