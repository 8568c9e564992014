// Kernels in the styles that answers use, good and bad, for checking the estimate. All take the
// same arguments, and none depends on its data for its path.

#include <cuda_fp16.h>
#include <mma.h>

#define KERNEL(name) \
  extern "C" __global__ void name(const float* a, const float* b, float* out, int m, int n, int k)

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float partial[1024];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (int width = blockDim.x / 2; width > 0; width /= 2) {
    if (threadIdx.x < width) partial[threadIdx.x] += partial[threadIdx.x + width];
    __syncthreads();
  }
  const float sum = partial[0];
  __syncthreads();
  return sum;
}

KERNEL(relu) {
  const int i = thread_number();
  if (i < n) out[i] = fmaxf(a[i], 0);
}

KERNEL(add_vectors) {
  const int i = thread_number();
  if (i >= n / 4) return;
  const float4 x = reinterpret_cast<const float4*>(a)[i];
  const float4 y = reinterpret_cast<const float4*>(b)[i];
  reinterpret_cast<float4*>(out)[i] = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

KERNEL(gelu_grid_stride) {
  for (int i = thread_number(); i < n; i += gridDim.x * blockDim.x) {
    const float x = a[i];
    out[i] = 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)));
  }
}

KERNEL(swish_with_bias) {
  const int i = thread_number();
  if (i >= m * n) return;
  const float x = a[i] + b[i / n % k];
  out[i] = x / (1 + expf(-x));
}

KERNEL(scale_in_chunks) {
  for (int i = thread_number() * k; i < (thread_number() + 1) * k && i < n; ++i) out[i] = 2 * a[i];
}

KERNEL(polynomial_in_double) {
  const int i = thread_number();
  if (i >= n) return;
  const double x = a[i];
  double sum = 0;
  for (int term = 0; term < k; ++term) sum = sum * x + 0.5;
  out[i] = static_cast<float>(sum);
}

KERNEL(divergent_series) {
  const int i = thread_number();
  if (i >= n) return;
  float x = a[i];
  for (int term = 0; term < i % 32 * k; ++term) x = __sinf(x) + 0.25F;
  out[i] = x;
}

KERNEL(transpose_naive) {
  const int i = thread_number();
  if (i < m * n) out[i % n * m + i / n] = a[i];
}

template <int padding>
__device__ void transpose_tile(const float* a, float* out, int m, int n) {
  __shared__ float tile[32][32 + padding];
  const int top = blockIdx.x / (n / 32) * 32;
  const int left = blockIdx.x % (n / 32) * 32;
  const int x = threadIdx.x % 32;
  for (int y = threadIdx.x / 32; y < 32; y += 8) tile[y][x] = a[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.x / 32; y < 32; y += 8) out[(left + y) * m + top + x] = tile[x][y];
}

KERNEL(transpose_with_conflicts) { transpose_tile<0>(a, out, m, n); }
KERNEL(transpose_padded) { transpose_tile<1>(a, out, m, n); }

KERNEL(sum_by_atomics) {
  const int i = thread_number();
  if (i < n) atomicAdd(out + i % k, a[i]);
}

KERNEL(sum_by_tree) {
  float sum = 0;
  for (int i = thread_number(); i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

KERNEL(row_sum_by_thread) {
  const int row = thread_number();
  if (row >= m) return;
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += a[row * n + i];
  out[row] = sum;
}

KERNEL(column_max_by_thread) {
  const int column = thread_number();
  if (column >= n) return;
  float most = a[column];
  for (int i = 1; i < m; ++i) most = fmaxf(most, a[i * n + column]);
  out[column] = most;
}

KERNEL(matrix_vector_by_warp) {
  const int row = thread_number() / 32;
  if (row >= m) return;
  float sum = 0;
  for (int i = threadIdx.x % 32; i < n; i += 32) sum += a[row * n + i] * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) out[row] = sum;
}

KERNEL(softmax_by_block) {
  const float* row = a + blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(row[i]);
  sum = block_sum(sum);
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[blockIdx.x * n + i] = expf(row[i]) / sum;
}

KERNEL(layer_norm_by_block) {
  const float* row = a + blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += row[i];
  const float mean = block_sum(sum) / n;
  float squares = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) squares += (row[i] - mean) * (row[i] - mean);
  const float scale = rsqrtf(block_sum(squares) / n + 1e-5F);
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    out[blockIdx.x * n + i] = (row[i] - mean) * scale * b[i];
  }
}

KERNEL(cumsum_by_thread) {
  const int row = thread_number();
  if (row >= m) return;
  float sum = 0;
  for (int i = 0; i < n; ++i) out[row * n + i] = sum += a[row * n + i];
}

KERNEL(matmul_naive) {
  const int i = thread_number();
  if (i >= m * n) return;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[j * n + i % n];
  out[i] = sum;
}

KERNEL(linear_naive) {
  const int i = thread_number();
  if (i >= m * n) return;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[i % n * k + j];
  out[i] = sum;
}

// Each of 16 x 16 threads has `each` x `each` results.
template <int each>
__device__ void matmul_tile(const float* a, const float* b, float* out, int n, int k) {
  constexpr int side = 16 * each;
  __shared__ float left[side][16];
  __shared__ float right[16][side];
  const int x = threadIdx.x % 16;
  const int y = threadIdx.x / 16;
  const int row = blockIdx.x / (n / side) * side + y;
  const int column = blockIdx.x % (n / side) * side + x;
  float sums[each][each] = {};
  for (int start = 0; start < k; start += 16) {
    for (int i = 0; i < each; ++i) {
      left[y + 16 * i][x] = a[(row + 16 * i) * k + start + x];
      right[y][x + 16 * i] = b[(start + y) * n + column + 16 * i];
    }
    __syncthreads();
    for (int step = 0; step < 16; ++step) {
      for (int i = 0; i < each; ++i) {
        for (int j = 0; j < each; ++j)
          sums[i][j] += left[y + 16 * i][step] * right[step][x + 16 * j];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < each; ++i) {
    for (int j = 0; j < each; ++j) out[(row + 16 * i) * n + column + 16 * j] = sums[i][j];
  }
}

KERNEL(matmul_tiled) { matmul_tile<1>(a, b, out, n, k); }
KERNEL(matmul_in_registers) { matmul_tile<4>(a, b, out, n, k); }

// A warp for each 16 x 16 tile. The bits of `a` and `b` are read as halves.
KERNEL(matmul_on_tensor_cores) {
  using namespace nvcuda::wmma;
  const int tile = thread_number() / 32;
  const int row = tile / (n / 16) * 16;
  const int column = tile % (n / 16) * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  for (int start = 0; start < k; start += 16) {
    load_matrix_sync(left, reinterpret_cast<const half*>(a) + row * k + start, k);
    load_matrix_sync(right, reinterpret_cast<const half*>(b) + start * n + column, n);
    mma_sync(sums, left, right, sums);
  }
  store_matrix_sync(out + row * n + column, sums, n, mem_row_major);
}

// From k to m channels of n x n, with a window of 3 x 3.
KERNEL(convolution_direct) {
  const int i = thread_number();
  if (i >= m * n * n) return;
  float sum = 0;
  for (int channel = 0; channel < k; ++channel) {
    for (int tap = 0; tap < 9; ++tap) {
      const int y = i / n % n + tap / 3 - 1;
      const int x = i % n + tap % 3 - 1;
      if (y < 0 || y >= n || x < 0 || x >= n) continue;
      sum += a[(channel * n + y) * n + x] * b[(i / (n * n) * k + channel) * 9 + tap];
    }
  }
  out[i] = sum;
}

// m channels of n x n results, with windows of k x k.
KERNEL(max_pool) {
  const int i = thread_number();
  if (i >= m * n * n) return;
  float most = -3e38F;
  for (int y = 0; y < k; ++y) {
    for (int x = 0; x < k; ++x) most = fmaxf(most, a[((i / n * k + y) * n + i % n) * k + x]);
  }
  out[i] = most;
}

// Not a case: estimate-measure starts it before each.
extern "C" __global__ void wake_up() {}
