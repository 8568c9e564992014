// The judge's passes over whole tensors, each in one kernel. check_kernels.h says why, and launches
// them. Every block has 256 threads, and any number of blocks covers the tensor.

namespace {

constexpr int block_threads = 256;
// Loads that each thread has under way at once, which is what fills the memory's bandwidth.
constexpr int batch = 4;

using Index = long long;

struct Float16 {
  unsigned short bits;

  __device__ explicit Float16(float value) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  }
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};

// By bits, since cards before Ampere have no instruction for it.
struct Bfloat16 {
  unsigned short bits;

  __device__ explicit Bfloat16(float value) {
    const unsigned wide = __float_as_uint(value);
    bits = value != value ? 0x7FC0 : (wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
  }
  __device__ operator float() const { return __uint_as_float(unsigned{bits} << 16); }
};

// BlockSummary in check_kernels.cpp.
struct Summary {
  double sum_of_squares;
  double largest;
  Index largest_index;
  Index over_limit;
  double effect_squares;
  double products;
};

// Calls use(index, load(index)) for this thread's indices, in rising order.
template <class Load, class Use>
__device__ void for_each(Index count, Load load, Use use) {
  const Index stride = Index{gridDim.x} * block_threads;
  Index first = Index{blockIdx.x} * block_threads + threadIdx.x;
  for (; first + (batch - 1) * stride < count; first += batch * stride) {
    decltype(load(first)) loaded[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) loaded[i] = load(first + i * stride);
#pragma unroll
    for (int i = 0; i < batch; ++i) use(first + i * stride, loaded[i]);
  }
  for (; first < count; first += stride) use(first, load(first));
}

// In a fixed order, so that a verdict can be repeated to the last bit.
__device__ void store_sum(const Summary& own, Summary* blocks) {
  __shared__ Summary threads[block_threads];
  threads[threadIdx.x] = own;
  for (int half = block_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x >= half) continue;
    Summary& kept = threads[threadIdx.x];
    const Summary other = threads[threadIdx.x + half];
    kept.sum_of_squares += other.sum_of_squares;
    kept.over_limit += other.over_limit;
    kept.effect_squares += other.effect_squares;
    kept.products += other.products;
    if (other.largest > kept.largest ||
        (other.largest == kept.largest && other.largest_index < kept.largest_index)) {
      kept.largest = other.largest;
      kept.largest_index = other.largest_index;
    }
  }
  if (threadIdx.x == 0) blocks[blockIdx.x] = threads[0];
}

template <class Value>
__device__ void square(const Value* values, Index count, Summary* blocks) {
  Summary own{};
  for_each(
      count, [=](Index i) -> double { return values[i]; },
      [&](Index, double value) { own.sum_of_squares += value * value; });
  store_sum(own, blocks);
}

template <class Actual, class Expected>
__device__ void compare(const Actual* actual, const Expected* expected, Index count, double floor,
                        double limit, Summary* blocks) {
  Summary own{};
  for_each(
      count, [=](Index i) { return make_double2(actual[i], expected[i]); },
      [&](Index i, double2 pair) {
        double error = fabs(pair.x - pair.y) / (fabs(pair.y) + floor);
        if (error != error) error = __longlong_as_double(0x7FF0000000000000);
        own.sum_of_squares += error * error;
        own.over_limit += error > limit;
        if (error > own.largest) {
          own.largest = error;
          own.largest_index = i;
        }
      });
  store_sum(own, blocks);
}

// Evenly spread from -1 to 1. The constants are those of Steele, Lea and Flood's SplitMix64.
__device__ float random_at(unsigned long long seed, Index index) {
  unsigned long long bits = seed + index * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return static_cast<int>(bits >> 32) * 0x1p-31f;
}

template <class Value>
__device__ void nudge(const Value* values, Value* nudged, Index count, float most,
                      unsigned long long seed) {
  for_each(
      count, [=](Index i) -> float { return values[i]; },
      [=](Index i, float value) {
        const bool is_whole = value == truncf(value);
        nudged[i] = Value(is_whole ? value : value * (1 + most * random_at(seed, i)));
      });
}

}  // namespace

extern "C" __global__ void regress(const float* actual, const double* expected,
                                   const Bfloat16* effect, Index count, double floor,
                                   Summary* blocks) {
  Summary own{};
  for_each(
      count, [=](Index i) { return make_double3(actual[i], expected[i], effect[i]); },
      [&](Index, double3 loaded) {
        const double weight = 1 / (fabs(loaded.y) + floor);
        const double error = (loaded.x - loaded.y) * weight;
        const double change = loaded.z * weight;
        own.sum_of_squares += error * error;
        own.effect_squares += change * change;
        own.products += error * change;
      });
  store_sum(own, blocks);
}

// Each other name ends in the types of its tensors, as PyTorch spells them.

#define SQUARE(name, Value)                                                                     \
  extern "C" __global__ void square_##name(const Value* values, Index count, Summary* blocks) { \
    square(values, count, blocks);                                                              \
  }

#define COMPARE(names, Actual, Expected)                                                     \
  extern "C" __global__ void compare_##names(const Actual* actual, const Expected* expected, \
                                             Index count, double floor, double limit,        \
                                             Summary* blocks) {                              \
    compare(actual, expected, count, floor, limit, blocks);                                  \
  }

#define NUDGE(name, Value)                                                                 \
  extern "C" __global__ void nudge_##name(const Value* values, Value* nudged, Index count, \
                                          float most, unsigned long long seed) {           \
    nudge(values, nudged, count, most, seed);                                              \
  }

#define ALL_KERNELS(name, Value)         \
  SQUARE(name, Value)                    \
  COMPARE(name##_##name, Value, Value)   \
  COMPARE(name##_float64, Value, double) \
  NUDGE(name, Value)

ALL_KERNELS(float16, Float16)
ALL_KERNELS(bfloat16, Bfloat16)
ALL_KERNELS(float32, float)
SQUARE(float64, double)
COMPARE(float64_float64, double, double)
