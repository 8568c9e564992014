// Division by the Frobenius norm, which the last block to finish adds up from every block's share.
// Dimensions: batch_size=3 features=5 dim1=21 dim2=27
#include <torch/extension.h>

constexpr int threads = 128;
constexpr int blocks = 11;

__device__ float tree_sum(float value) {
  __shared__ float tree[threads];
  tree[threadIdx.x] = value;
  __syncthreads();
  for (int reach = threads / 2; reach > 0; reach >>= 1) {
    if (threadIdx.x < reach) tree[threadIdx.x] += tree[threadIdx.x + reach];
    __syncthreads();
  }
  return tree[0];
}

__global__ void norm_kernel(const float* x, volatile float* shares, int* counter, float* norm,
                            int count) {
  __shared__ bool is_last;
  float squares = 0.0f;
  for (int i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
    const float v = x[i];
    squares += v * v;
  }
  squares = tree_sum(squares);
  if (threadIdx.x == 0) {
    shares[blockIdx.x] = squares;
    __threadfence();
    is_last = atomicAdd(counter, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  float total = 0.0f;
  if (threadIdx.x < blocks) total = shares[threadIdx.x];
  total = tree_sum(total);
  if (threadIdx.x == 0) norm[0] = sqrtf(total);
}

__global__ void divide_kernel(const float* x, const float* norm, float* y, int count) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < count) y[i] = x[i] / norm[0];
}

torch::Tensor forward(torch::Tensor x) {
  const int count = x.numel();
  auto y = torch::empty_like(x);
  auto shares = torch::empty({blocks}, x.options());
  auto norm = torch::empty({1}, x.options());
  auto counter = torch::zeros({1}, x.options().dtype(torch::kInt32));
  norm_kernel<<<blocks, threads>>>(x.data_ptr<float>(), shares.data_ptr<float>(),
                                   counter.data_ptr<int>(), norm.data_ptr<float>(), count);
  divide_kernel<<<(count + threads - 1) / threads, threads>>>(
      x.data_ptr<float>(), norm.data_ptr<float>(), y.data_ptr<float>(), count);
  return y;
}
