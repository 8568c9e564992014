// Instance normalisation: all the statistics first, then half of the planes on each of two streams.
// Dimensions: batch_size=3 features=5 dim1=19 dim2=23
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

constexpr int threads = 128;

__device__ float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0.0f;
  __syncthreads();
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, value);
  __syncthreads();
  const float result = total;
  __syncthreads();
  return result;
}

__global__ void statistics_kernel(const float* x, float* statistics, int area) {
  x += blockIdx.x * area;
  float sum = 0.0f;
  for (int i = threadIdx.x; i < area; i += threads) sum += x[i];
  const float mean = block_sum(sum) / area;
  float squares = 0.0f;
  for (int i = threadIdx.x; i < area; i += threads) {
    const float centred = x[i] - mean;
    squares += centred * centred;
  }
  const float variance = block_sum(squares) / area;
  if (threadIdx.x == 0) {
    statistics[2 * blockIdx.x] = mean;
    statistics[2 * blockIdx.x + 1] = rsqrtf(variance + 1e-5f);
  }
}

__global__ void normalise_kernel(const float* x, const float* statistics, float* y, int first,
                                 int area) {
  const int plane = first + blockIdx.y;
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i >= area) return;
  const float centred = x[plane * area + i] - statistics[2 * plane];
  y[plane * area + i] = centred * statistics[2 * plane + 1];
}

torch::Tensor forward(torch::Tensor x) {
  static cudaStream_t side = nullptr;
  static cudaEvent_t forked, joined;
  if (!side) {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  }
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  const int planes = x.size(0) * x.size(1);
  const int area = x.size(2) * x.size(3);
  const int split = planes / 2;
  const int chunks = (area + threads - 1) / threads;
  auto y = torch::empty_like(x);
  auto statistics = torch::empty({planes, 2}, x.options());
  statistics_kernel<<<planes, threads, 0, stream>>>(x.data_ptr<float>(),
                                                    statistics.data_ptr<float>(), area);
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked, 0);
  normalise_kernel<<<dim3(chunks, planes - split), threads, 0, side>>>(
      x.data_ptr<float>(), statistics.data_ptr<float>(), y.data_ptr<float>(), split, area);
  cudaEventRecord(joined, side);
  if (split > 0) {
    normalise_kernel<<<dim3(chunks, split), threads, 0, stream>>>(
        x.data_ptr<float>(), statistics.data_ptr<float>(), y.data_ptr<float>(), 0, area);
  }
  cudaStreamWaitEvent(stream, joined, 0);
  return y;
}
