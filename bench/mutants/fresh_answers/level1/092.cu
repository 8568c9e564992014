// A chained scan in one pass: each block waits for the running total of the piece before its own.
// Dimensions: batch_size=5 length=1103
#include <torch/extension.h>

constexpr int threads = 96;
constexpr int items = 3;
constexpr int piece_size = threads * items;

__global__ void scan_kernel(const float* x, float* y, float* carries, int* flags, int* tickets,
                            int length, int pieces) {
  __shared__ int ticket;
  __shared__ float warp_totals[threads / 32];
  __shared__ float carry_in;
  // Pieces are handed out in the order in which blocks start, so no wait can deadlock.
  if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
  __syncthreads();
  const int id = ticket;
  const int row = id / pieces;
  const int piece = id % pieces;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int first = piece * piece_size + threadIdx.x * items;
  float before[items];
  float mine = 0.0f;
  for (int j = 0; j < items; ++j) {
    before[j] = mine;
    if (first + j < length) mine += x[row * length + first + j];
  }
  float inclusive = mine;
  for (int step = 1; step < 32; step *= 2) {
    const float below = __shfl_up_sync(0xffffffff, inclusive, step);
    if (lane >= step) inclusive += below;
  }
  const float previous = __shfl_up_sync(0xffffffff, inclusive, 1);
  if (lane == 31) warp_totals[warp] = inclusive;
  __syncthreads();
  float offset = lane == 0 ? 0.0f : previous;
  for (int other = 0; other < warp; ++other) offset += warp_totals[other];
  if (threadIdx.x == threads - 1) {
    float carry = 0.0f;
    if (piece > 0) {
      while (atomicAdd(flags + id - 1, 0) == 0) {
      }
      __threadfence();
      carry = carries[id - 1];
    }
    carry_in = carry;
    carries[id] = carry + (offset + mine);
    __threadfence();
    atomicExch(flags + id, 1);
  }
  __syncthreads();
  for (int j = 0; j < items; ++j) {
    if (first + j < length) y[row * length + first + j] = carry_in + (offset + before[j]);
  }
}

torch::Tensor forward(torch::Tensor x) {
  const int rows = x.size(0);
  const int length = x.size(1);
  const int pieces = (length + piece_size - 1) / piece_size;
  auto y = torch::empty_like(x);
  auto carries = torch::empty({rows * pieces}, x.options());
  auto state = torch::zeros({rows * pieces + 1}, x.options().dtype(torch::kInt));
  scan_kernel<<<rows * pieces, threads>>>(x.data_ptr<float>(), y.data_ptr<float>(),
                                          carries.data_ptr<float>(), state.data_ptr<int>() + 1,
                                          state.data_ptr<int>(), length, pieces);
  return y;
}
