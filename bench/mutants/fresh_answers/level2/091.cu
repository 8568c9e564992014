// LibTorch convolves one sample while a second stream runs the epilogue of the one before.
// Dimensions: batch_size=3 in_channels=5 out_channels=13 height=6 width=7
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

#include <vector>

constexpr int threads = 64;
constexpr int max_channels = 128;
constexpr float scaling = 2.0f;

__global__ void epilogue_kernel(const float* z, const float* conv_bias, const float* bias, float* y,
                                int channels, int pixels) {
  const int pixel = blockIdx.x * threads + threadIdx.x;
  if (pixel >= pixels) return;
  float logits[max_channels];
  float peak = -INFINITY;
  for (int c = 0; c < channels; ++c) {
    logits[c] = z[c * pixels + pixel] + conv_bias[c];
    peak = fmaxf(peak, logits[c]);
  }
  float mass = 0.0f;
  for (int c = 0; c < channels; ++c) {
    logits[c] = expf(logits[c] - peak);
    mass += logits[c];
  }
  for (int c = 0; c < channels; ++c) {
    const float v = (logits[c] / mass + bias[c]) * scaling;
    y[c * pixels + pixel] = 1.0f / (1.0f + expf(-v));
  }
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  static cudaStream_t side = nullptr;
  static cudaEvent_t forked, joined;
  if (side == nullptr) {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  }
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  const auto weight = w["conv_transpose.weight"];
  const int samples = x.size(0);
  const int channels = weight.size(1);
  TORCH_CHECK(channels <= max_channels, "too many channels");
  const int height = 2 * x.size(2) + weight.size(2) - 3;
  const int width = 2 * x.size(3) + weight.size(3) - 3;
  const int pixels = height * width;
  auto y = torch::empty({samples, channels, height, width}, x.options());
  // Kept until the end, so that their memory is not reused while the second stream reads it.
  std::vector<torch::Tensor> maps;
  for (int n = 0; n < samples; ++n) {
    const auto z = torch::conv_transpose2d(x.narrow(0, n, 1), weight, {}, 2, 1, 1).contiguous();
    cudaEventRecord(forked, stream);
    cudaStreamWaitEvent(side, forked, 0);
    epilogue_kernel<<<(pixels + threads - 1) / threads, threads, 0, side>>>(
        z.data_ptr<float>(), w["conv_transpose.bias"].data_ptr<float>(),
        w["bias"].data_ptr<float>(), y.data_ptr<float>() + n * channels * pixels, channels, pixels);
    cudaEventRecord(joined, side);
    maps.push_back(z);
  }
  cudaStreamWaitEvent(stream, joined, 0);
  return y;
}
