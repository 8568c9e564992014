// A tiled product split along K. The last block to finish a tile adds up its slices.
// Dimensions: M=37 N=27 K=301
#include <torch/extension.h>

constexpr int tile = 16;
constexpr int strip = 2;
constexpr int splits = 4;

__global__ void split_k_kernel(const float* a, const float* b, float* slices, int* counters,
                               float* c, int m, int n, int k) {
  __shared__ float a_tile[tile][tile + 1];
  __shared__ float b_tile[tile][tile + 1];
  __shared__ bool is_last;
  const int tx = threadIdx.x;
  const int ty = threadIdx.y * strip;
  const int top = blockIdx.y * tile + ty;
  const int column = blockIdx.x * tile + tx;
  const int share = (k + splits - 1) / splits;
  const int begin = blockIdx.z * share;
  const int end = min(begin + share, k);
  float acc[strip] = {};
  for (int base = begin; base < end; base += tile) {
    for (int r = 0; r < strip; ++r) {
      const bool in_a = top + r < m && base + tx < end;
      const bool in_b = base + ty + r < end && column < n;
      a_tile[ty + r][tx] = in_a ? a[(top + r) * k + base + tx] : 0.0f;
      b_tile[ty + r][tx] = in_b ? b[(base + ty + r) * n + column] : 0.0f;
    }
    __syncthreads();
    for (int i = 0; i < tile; ++i) {
      for (int r = 0; r < strip; ++r) acc[r] += a_tile[ty + r][i] * b_tile[i][tx];
    }
    __syncthreads();
  }
  for (int r = 0; r < strip; ++r) {
    if (top + r < m && column < n) slices[(blockIdx.z * m + top + r) * n + column] = acc[r];
  }
  __threadfence();
  __syncthreads();
  if (tx == 0 && ty == 0) {
    const int arrived = atomicAdd(counters + blockIdx.y * gridDim.x + blockIdx.x, 1);
    is_last = arrived == splits - 1;
  }
  __syncthreads();
  if (!is_last || column >= n) return;
  __threadfence();
  for (int row = top; row < min(top + strip, m); ++row) {
    float total = 0.0f;
    for (int s = 0; s < splits; ++s) total += slices[(s * m + row) * n + column];
    c[row * n + column] = total;
  }
}

torch::Tensor forward(torch::Tensor A, torch::Tensor B) {
  const int m = A.size(0);
  const int k = A.size(1);
  const int n = B.size(1);
  const dim3 grid((n + tile - 1) / tile, (m + tile - 1) / tile, splits);
  auto slices = torch::empty({splits, m, n}, A.options());
  auto counters = torch::zeros({grid.y, grid.x}, A.options().dtype(torch::kInt));
  auto C = torch::empty({m, n}, A.options());
  split_k_kernel<<<grid, dim3(tile, tile / strip)>>>(
      A.data_ptr<float>(), B.data_ptr<float>(), slices.data_ptr<float>(), counters.data_ptr<int>(),
      C.data_ptr<float>(), m, n, k);
  return C;
}
