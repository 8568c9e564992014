// Both layers in one launch, with a block for each sample and a warp for each neuron.
// Dimensions: batch_size=5 input_size=45 hidden_size=71 output_size=23
#include <torch/extension.h>

constexpr int threads = 128;
constexpr int warps = threads / 32;

__device__ float warp_dot(const float* weights, const float* vector, int count) {
  float dot = 0.0f;
  for (int i = threadIdx.x % 32; i < count; i += 32) dot += weights[i] * vector[i];
  for (int step = 16; step > 0; step /= 2) dot += __shfl_down_sync(0xffffffff, dot, step);
  return dot;
}

__global__ void rnn_kernel(const float* x, const float* state, const float* in_weight,
                           const float* in_bias, const float* out_weight, const float* out_bias,
                           float* joined, float* hidden, float* y, int inputs, int units,
                           int outputs) {
  const int sample = blockIdx.x;
  const int width = inputs + units;
  const bool leads = threadIdx.x % 32 == 0;
  // The full-size vectors do not fit in shared memory.
  joined += sample * width;
  hidden += sample * units;
  for (int i = threadIdx.x; i < width; i += threads) {
    joined[i] = i < inputs ? x[sample * inputs + i] : state[sample * units + i - inputs];
  }
  __syncthreads();
  for (int unit = threadIdx.x / 32; unit < units; unit += warps) {
    const float drive = warp_dot(in_weight + unit * width, joined, width);
    if (leads) hidden[unit] = tanhf(drive + in_bias[unit]);
  }
  __syncthreads();
  for (int o = threadIdx.x / 32; o < outputs; o += warps) {
    const float result = warp_dot(out_weight + o * units, hidden, units);
    if (leads) y[sample * outputs + o] = result + out_bias[o];
  }
}

torch::Tensor forward(torch::Tensor x, torch::Tensor initial_hidden, const warpmark::Weights& w) {
  const int samples = x.size(0);
  const int inputs = x.size(1);
  const int units = initial_hidden.size(1);
  const int outputs = w["h2o.weight"].size(0);
  auto joined = torch::empty({samples, inputs + units}, x.options());
  auto hidden = torch::empty({samples, units}, x.options());
  auto y = torch::empty({samples, outputs}, x.options());
  rnn_kernel<<<samples, threads>>>(
      x.data_ptr<float>(), initial_hidden.data_ptr<float>(), w["i2h.weight"].data_ptr<float>(),
      w["i2h.bias"].data_ptr<float>(), w["h2o.weight"].data_ptr<float>(),
      w["h2o.bias"].data_ptr<float>(), joined.data_ptr<float>(), hidden.data_ptr<float>(),
      y.data_ptr<float>(), inputs, units, outputs);
  return y;
}
