// LibTorch's convolution, then the bias, the minimum over depth and softmax in a local array.
// Dimensions: out_channels=7 D=6 H=13 W=15
#include <torch/extension.h>

constexpr int threads = 64;
constexpr int max_channels = 32;

__global__ void min_softmax_kernel(const float* x, const float* bias, float* y, int channels,
                                   int depth, int area) {
  const int pixel = blockIdx.x * threads + threadIdx.x;
  if (pixel >= area) return;
  x += blockIdx.y * channels * depth * area;
  y += blockIdx.y * channels * area;
  float logits[max_channels];
  float peak = -INFINITY;
  for (int c = 0; c < channels; ++c) {
    float least = INFINITY;
    for (int d = 0; d < depth; ++d) least = fminf(least, x[(c * depth + d) * area + pixel]);
    logits[c] = least + bias[c];
    peak = fmaxf(peak, logits[c]);
  }
  float sum = 0.0f;
  for (int c = 0; c < channels; ++c) {
    logits[c] = expf(logits[c] - peak);
    sum += logits[c];
  }
  const float inverse = 1.0f / sum;
  for (int c = 0; c < channels; ++c) y[c * area + pixel] = logits[c] * inverse;
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const auto z = torch::conv3d(x, w["conv.weight"]).contiguous();
  TORCH_CHECK(z.size(1) <= max_channels, "too many channels");
  auto y = torch::empty({z.size(0), z.size(1), z.size(3), z.size(4)}, z.options());
  const int area = z.size(3) * z.size(4);
  const dim3 grid((area + threads - 1) / threads, z.size(0));
  min_softmax_kernel<<<grid, threads>>>(z.data_ptr<float>(), w["conv.bias"].data_ptr<float>(),
                                        y.data_ptr<float>(), z.size(1), z.size(2), area);
  return y;
}
