// Row sums by atomics and then a division, with the later rows handled on a second stream.
// Dimensions: batch_size=11 dim=1187
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

constexpr int threads = 128;
constexpr int chunk = 512;

__global__ void magnitude_kernel(const float* x, float* sums, int first_row, int columns) {
  __shared__ float block_total;
  const int row = first_row + blockIdx.y;
  const int begin = blockIdx.x * chunk;
  const int end = min(begin + chunk, columns);
  if (threadIdx.x == 0) block_total = 0.0f;
  __syncthreads();
  float sum = 0.0f;
  for (int i = begin + threadIdx.x; i < end; i += threads) sum += fabsf(x[row * columns + i]);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(&block_total, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&sums[row], block_total);
}

__global__ void divide_kernel(const float* x, const float* sums, float* y, int first_row,
                              int columns) {
  const int row = first_row + blockIdx.x;
  const float mean = sums[row] / columns;
  for (int i = threadIdx.x; i < columns; i += threads) {
    y[row * columns + i] = x[row * columns + i] / mean;
  }
}

torch::Tensor forward(torch::Tensor x) {
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  cudaStream_t side;
  cudaEvent_t forked, joined;
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
  cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  const int rows = x.size(0);
  const int columns = x.size(1);
  const int early = rows / 2;
  const int late = rows - early;
  const int chunks = (columns + chunk - 1) / chunk;
  auto y = torch::empty_like(x);
  auto totals = torch::empty({rows}, x.options());
  const float* in = x.data_ptr<float>();
  float* sums = totals.data_ptr<float>();
  float* out = y.data_ptr<float>();
  cudaMemsetAsync(sums, 0, rows * sizeof(float), stream);
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked, 0);
  magnitude_kernel<<<dim3(chunks, late), threads, 0, side>>>(in, sums, early, columns);
  divide_kernel<<<late, threads, 0, side>>>(in, sums, out, early, columns);
  cudaEventRecord(joined, side);
  if (early > 0) {
    magnitude_kernel<<<dim3(chunks, early), threads, 0, stream>>>(in, sums, 0, columns);
    divide_kernel<<<early, threads, 0, stream>>>(in, sums, out, 0, columns);
  }
  cudaStreamWaitEvent(stream, joined, 0);
  cudaEventDestroy(forked);
  cudaEventDestroy(joined);
  cudaStreamDestroy(side);
  return y;
}
