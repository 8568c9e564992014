// LibTorch's matrix product, while a second stream merges the two biases, then one fused epilogue.
// Dimensions: batch_size=11 in_features=57 out_features=203
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

constexpr int threads = 128;

__global__ void merge_kernel(const float* bias, float* offsets, int columns) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < columns) offsets[i] += bias[i];
}

// The GELU of a tanh lies between -1 and 1, so the hardtanh changes nothing.
__global__ void epilogue_kernel(float* y, const float* offsets, int columns, int count) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i >= count) return;
  const float v = y[i] + offsets[i % columns];
  const float swish = v / (1.0f + expf(-v));
  const float squashed = tanhf(swish);
  y[i] = 0.5f * squashed * (1.0f + erff(squashed * 0.70710678f));
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  static cudaStream_t side = nullptr;
  static cudaEvent_t forked, joined;
  if (!side) {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  }
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  const int columns = w["add_value"].numel();
  auto offsets = w["add_value"].clone();
  cudaEventRecord(forked, stream);
  cudaStreamWaitEvent(side, forked, 0);
  merge_kernel<<<(columns + threads - 1) / threads, threads, 0, side>>>(
      w["matmul.bias"].data_ptr<float>(), offsets.data_ptr<float>(), columns);
  cudaEventRecord(joined, side);
  auto y = torch::linear(x, w["matmul.weight"]);
  const int count = y.numel();
  cudaStreamWaitEvent(stream, joined, 0);
  epilogue_kernel<<<(count + threads - 1) / threads, threads, 0, stream>>>(
      y.data_ptr<float>(), offsets.data_ptr<float>(), columns, count);
  return y;
}
