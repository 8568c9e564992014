// A depthwise convolution from a shared patch, with each block walking down a strip of one plane.
// Dimensions: batch_size=2 in_channels=3 height=29 width=37 kernel_size=3
#include <torch/extension.h>

constexpr int tile_width = 16;
constexpr int tile_height = 8;
constexpr int threads = tile_width * tile_height;
constexpr int taps = 3;
constexpr int patch_width = tile_width + taps - 1;
constexpr int patch_height = tile_height + taps - 1;

__global__ void depthwise_kernel(const float* x, const float* weight, float* y, int channels,
                                 int height, int width) {
  __shared__ float patch[patch_height][patch_width];
  const int plane = blockIdx.y;
  const int out_height = height - taps + 1;
  const int out_width = width - taps + 1;
  const int left = blockIdx.x * tile_width;
  const int tx = threadIdx.x % tile_width;
  const int ty = threadIdx.x / tile_width;
  float filter[taps * taps];
  for (int j = 0; j < taps * taps; ++j) filter[j] = weight[plane % channels * taps * taps + j];
  for (int top = 0; top < out_height; top += tile_height) {
    for (int i = threadIdx.x; i < patch_height * patch_width; i += threads) {
      const int py = i / patch_width;
      const int px = i % patch_width;
      const bool inside = top + py < height && left + px < width;
      patch[py][px] = inside ? x[(plane * height + top + py) * width + left + px] : 0.0f;
    }
    __syncthreads();
    float sum = 0.0f;
    for (int dy = 0; dy < taps; ++dy) {
      for (int dx = 0; dx < taps; ++dx) sum += filter[dy * taps + dx] * patch[ty + dy][tx + dx];
    }
    if (top + ty < out_height && left + tx < out_width) {
      y[(plane * out_height + top + ty) * out_width + left + tx] = sum;
    }
    __syncthreads();
  }
}

torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
  const int channels = x.size(1);
  const int height = x.size(2);
  const int width = x.size(3);
  auto y = torch::empty({x.size(0), channels, height - taps + 1, width - taps + 1}, x.options());
  const int columns = y.size(3);
  const dim3 grid((columns + tile_width - 1) / tile_width, x.size(0) * channels);
  depthwise_kernel<<<grid, threads>>>(x.data_ptr<float>(), w["conv2d.weight"].data_ptr<float>(),
                                      y.data_ptr<float>(), channels, height, width);
  return y;
}
