// A 1D convolution whose input channels are split between two streams, which add into one output.
// Dimensions: batch_size=2 in_channels=7 out_channels=5 length=157
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

constexpr int threads = 64;
constexpr int taps = 3;

__global__ void conv_kernel(const float* x, const float* weight, float* y, int first, int end,
                            int channels, int length) {
  __shared__ float strip[threads + taps - 1];
  const int start = blockIdx.x * threads;
  const int out_length = length - taps + 1;
  x += blockIdx.z * channels * length;
  weight += blockIdx.y * channels * taps;
  y += (blockIdx.z * gridDim.y + blockIdx.y) * out_length;
  float sum = 0.0f;
  for (int c = first; c < end; ++c) {
    for (int i = threadIdx.x; i < threads + taps - 1; i += threads) {
      strip[i] = start + i < length ? x[c * length + start + i] : 0.0f;
    }
    __syncthreads();
    for (int t = 0; t < taps; ++t) sum += strip[threadIdx.x + t] * weight[c * taps + t];
    __syncthreads();
  }
  const int position = start + threadIdx.x;
  if (position < out_length) atomicAdd(&y[position], sum);
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const auto weight = w["conv1d.weight"];
  const int channels = x.size(1);
  const int length = x.size(2);
  const int out_length = length - taps + 1;
  const int split = channels / 2;
  auto y = torch::empty({x.size(0), weight.size(0), out_length}, x.options());
  const dim3 grid((out_length + threads - 1) / threads, weight.size(0), x.size(0));
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  cudaStream_t side;
  cudaEvent_t forked, joined;
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
  cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  cudaMemsetAsync(y.data_ptr<float>(), 0, y.numel() * sizeof(float), stream);
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked, 0);
  conv_kernel<<<grid, threads, 0, stream>>>(x.data_ptr<float>(), weight.data_ptr<float>(),
                                            y.data_ptr<float>(), 0, split, channels, length);
  conv_kernel<<<grid, threads, 0, side>>>(x.data_ptr<float>(), weight.data_ptr<float>(),
                                          y.data_ptr<float>(), split, channels, channels, length);
  cudaEventRecord(joined, side);
  cudaStreamWaitEvent(stream, joined, 0);
  cudaEventDestroy(forked);
  cudaEventDestroy(joined);
  cudaStreamDestroy(side);
  return y;
}
