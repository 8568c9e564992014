// A product with a transposed right operand, in shared tiles, with four outputs for each thread.
// Dimensions: M=37 K=75 N=43
#include <torch/extension.h>

constexpr int tile = 32;
constexpr int slab = 16;
constexpr int threads = 256;

__global__ void matmul_kernel(const float* a, const float* b, float* c, int rows, int columns,
                              int depth) {
  __shared__ float a_tile[tile][slab + 1];
  __shared__ float b_tile[tile][slab + 1];
  const int tx = threadIdx.x % 16;
  const int ty = threadIdx.x / 16;
  const int top = blockIdx.y * tile;
  const int left = blockIdx.x * tile;
  float acc[2][2] = {};
  for (int base = 0; base < depth; base += slab) {
    const int k = base + tx;
    for (int r = ty; r < tile; r += 16) {
      a_tile[r][tx] = top + r < rows && k < depth ? a[(top + r) * depth + k] : 0.0f;
      b_tile[r][tx] = left + r < columns && k < depth ? b[(left + r) * depth + k] : 0.0f;
    }
    __syncthreads();
    for (int step = 0; step < slab; ++step) {
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 2; ++j)
          acc[i][j] += a_tile[ty + 16 * i][step] * b_tile[tx + 16 * j][step];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) {
      const int row = top + ty + 16 * i;
      const int column = left + tx + 16 * j;
      if (row < rows && column < columns) c[row * columns + column] = acc[i][j];
    }
  }
}

torch::Tensor forward(torch::Tensor A, torch::Tensor B) {
  const int rows = A.size(0);
  const int columns = B.size(0);
  auto C = torch::empty({rows, columns}, A.options());
  const dim3 grid((columns + tile - 1) / tile, (rows + tile - 1) / tile);
  matmul_kernel<<<grid, threads>>>(A.data_ptr<float>(), B.data_ptr<float>(), C.data_ptr<float>(),
                                   rows, columns, A.size(1));
  return C;
}
