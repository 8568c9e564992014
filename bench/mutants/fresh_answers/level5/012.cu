// One block for each query head. Scores go through global memory, since a sequence may be long.
// Dimensions: batch_size=5 num_groups=2 group_heads=3 head_dim=42 table_length=9
#include <torch/extension.h>

constexpr int threads = 96;
constexpr int warps = threads / 32;
constexpr int page = 16;

__device__ float warp_sum(float v) {
  for (int mask = 16; mask > 0; mask /= 2) v += __shfl_xor_sync(0xffffffff, v, mask);
  return v;
}

__global__ void decode_kernel(const float* q, const float* keys, const float* values,
                              const int* tables, const int* lengths, float* scores, float* out,
                              int groups, int heads, int width, int table_length) {
  extern __shared__ float query[];
  __shared__ float warp_peaks[warps];
  const int sequence = blockIdx.x / (groups * heads);
  const int group = blockIdx.x / heads % groups;
  const int length = lengths[sequence];
  const int* table = tables + sequence * table_length;
  scores += blockIdx.x * table_length * page;
  const auto start_of = [&](int t) {
    return ((table[t / page] * page + t % page) * groups + group) * width;
  };
  const float scale = 1.0f / sqrtf(width);
  for (int d = threadIdx.x; d < width; d += threads) query[d] = q[blockIdx.x * width + d] * scale;
  __syncthreads();
  float peak = -INFINITY;
  for (int t = threadIdx.x / 32; t < length; t += warps) {
    const float* key = keys + start_of(t);
    float dot = 0.0f;
    for (int d = threadIdx.x % 32; d < width; d += 32) dot += query[d] * key[d];
    dot = warp_sum(dot);
    peak = fmaxf(peak, dot);
    if (threadIdx.x % 32 == 0) scores[t] = dot;
  }
  if (threadIdx.x % 32 == 0) warp_peaks[threadIdx.x / 32] = peak;
  __syncthreads();
  for (int other = 0; other < warps; ++other) peak = fmaxf(peak, warp_peaks[other]);
  for (int t = threadIdx.x; t < length; t += threads) scores[t] = expf(scores[t] - peak);
  __syncthreads();
  for (int d = threadIdx.x; d < width; d += threads) {
    float mass = 0.0f;
    float blend = 0.0f;
    for (int t = 0; t < length; ++t) {
      mass += scores[t];
      blend += scores[t] * values[start_of(t) + d];
    }
    out[blockIdx.x * width + d] = blend / mass;
  }
}

torch::Tensor forward(torch::Tensor q, torch::Tensor k_cache, torch::Tensor v_cache,
                      torch::Tensor block_tables, torch::Tensor lengths) {
  const int width = q.size(3);
  const int queries = q.numel() / width;
  const int table_length = block_tables.size(1);
  auto scores = torch::empty({queries, table_length * page}, q.options());
  auto out = torch::empty_like(q);
  decode_kernel<<<queries, threads, width * sizeof(float)>>>(
      q.data_ptr<float>(), k_cache.data_ptr<float>(), v_cache.data_ptr<float>(),
      block_tables.data_ptr<int>(), lengths.data_ptr<int>(), scores.data_ptr<float>(),
      out.data_ptr<float>(), q.size(1), q.size(2), width, table_length);
  return out;
}
