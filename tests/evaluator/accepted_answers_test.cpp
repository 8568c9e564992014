// Ways of writing a correct answer that nvcc accepts, so Warpmark must too.

#include "core/support/locations.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using Accepted = Evaluation;

TEST_P(Accepted, TheUsualSoftmax) {
  problem = Catalog::built_in().find("1/23");
  expect(read_file(shared_path("examples/answers/level1/023_good.cu")), Status::correct);
}

TEST_P(Accepted, ThePromptsWorkedExampleUnderEachProtocol) {
  problem = Catalog::built_in().find(shared_path("prompts/examples/scaled_sigmoid.cpp"));
  for (const Protocol protocol : all_values<Protocol>()) {
    conditions.settings.protocol = protocol;
    expect(read_file(shared_path("prompts/examples/scaled_sigmoid.cu")), Status::correct);
  }
}

TEST_P(Accepted, DispatchOverHalfWithTheDeprecatedTypeAndAccessors) {
  expect(answer(R"(
    template <typename scalar_t>
    __global__ void k(const torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> x,
                      scalar_t* __restrict__ y) {
      at::acc_type<scalar_t, true> sum = x[blockIdx.x][threadIdx.x];
      scalar_t value = max(sum, -std::numeric_limits<float>::infinity());
      value *= static_cast<scalar_t>(2);
      y[blockIdx.x * x.size(1) + threadIdx.x] = value;
    })",
                R"(
    TORCH_CHECK(x.type().is_cuda());
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.type(), "k", ([&] {
      k<scalar_t><<<x.size(0), x.size(1)>>>(
          x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), y.data_ptr<scalar_t>());
    }));)"),
         Status::correct);
}

TEST_P(Accepted, ArithmeticOnLibTorchsHalfTypesBesideCudas) {
  expect(answer(R"(
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    #include <ATen/cuda/Atomic.cuh>
    template <class T, class CudaType>
    __device__ float two() {
      __shared__ T sum;
      const T one = CudaType(1.0f), largest_exact = 2 / std::numeric_limits<T>::epsilon();
      static_assert(std::is_same_v<decltype(one * 2), T> && std::is_same_v<decltype(one * 2.), double>);
      sum = -std::max(one, one / 2) + (largest_exact + one != largest_exact);
      gpuAtomicAdd(&sum, one > 0 ? one + one : one);
      float total = 1;
      total += sum;
      return total * float(CudaType(one));
    }
    __global__ void k(const float* in, float* out) {
      out[blockIdx.x] = in[blockIdx.x] * two<at::Half, __half>() * two<at::BFloat16, __nv_bfloat16>() / 2;
    })",
                "k<<<n, 1>>>(in, out);"),
         Status::correct);
}

TEST_P(Accepted, TemplatesOverTypesValuesAndEnumsInNamespaces) {
  expect(answer(R"(
    enum class Op { add, multiply };
    struct Two { static constexpr float value = 2; };
    namespace kernels { namespace {
    template <class Factor, Op op, typename Index, int Stride = 64>
    static __global__ void __launch_bounds__(Stride) k(const float* in, float* out, Index n) {
      const int64_t* same_type = &n;
      for (Index i = threadIdx.x; i < *same_type; i += Stride) {
        out[i] = op == Op::add ? in[i] + Factor::value : in[i] * Factor::value;
      }
    } } })",
                "kernels::k<Two, Op::multiply><<<1, 64>>>(in, out, int64_t(n));"),
         Status::correct);
}

TEST_P(Accepted, MacrosOverloadsPointersAndStructArguments) {
  expect(answer(R"(
    #define DEVICE_INLINE __device__ __forceinline__
    struct Range {
      Range(const torch::Tensor& t) : n(t.numel()) {}
      DEVICE_INLINE int first() const { return threadIdx.x; }
      int n;
    };
    #define DEFINE(name, factor) \
      extern "C" __global__ void name(const float* in, float* out, Range r) { \
        for (int i = r.first(); i < r.n; i += 32) out[i] = factor * in[i]; \
      }
    DEFINE(times_8, 8)
    __global__ void halve(float* y, int) { y[blockIdx.x] /= 2; }
    __global__ void halve(float* y) { y[blockIdx.x] /= 2; }
    #define LAUNCH(kernel, ...) kernel<<<n, 1>>>(__VA_ARGS__))",
                R"(
    auto kernel = times_8;
    kernel<<<1, 32>>>(in, out, Range(x));
    LAUNCH(halve, out, 0);
    LAUNCH(halve, out);)"),
         Status::correct);
}

TEST_P(Accepted, ConstantMemoryStreamsAndRawAllocations) {
  expect(answer(R"(
    #include <ATen/cuda/CUDAContext.h>
    #include <c10/cuda/CUDAGuard.h>
    #include <cublas_v2.h>
    __constant__ float factors[2];
    __device__ float unused = 1;
    __global__ void k(const float* in, float* out, const float* zero) {
      out[blockIdx.x] = in[blockIdx.x] * factors[1] + *zero;
    })",
                R"(
    const c10::cuda::CUDAGuard guard(x.device());
    const float two = 2;
    C10_CUDA_CHECK(cudaMemcpyToSymbol(factors, &two, sizeof two, sizeof two));
    cudaStream_t stream;
    float* zero;
    cudaStreamCreate(&stream);
    cudaMalloc(&zero, sizeof(float));
    cudaMemsetAsync(zero, 0, sizeof(float), stream);
    k<<<n, 1, 0, stream>>>(in, out, zero);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    cudaFree(zero);
    torch::cuda::synchronize();
    C10_CUDA_KERNEL_LAUNCH_CHECK();)"),
         Status::correct);
}

TEST_P(Accepted, MoreThanTheDefaultSharedMemoryOnceAskedFor) {
  expect(answer(R"(
    __global__ void k(const float* in, float* out) {
      extern __shared__ float staged[];
      staged[15000 + threadIdx.x] = in[threadIdx.x];
      out[threadIdx.x] = 2 * staged[15000 + threadIdx.x];
    })",
                R"(
    int limit = 0;
    cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    const int bytes = min(limit, 64000L);
    cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    k<<<1, n, bytes>>>(in, out);)"),
         Status::correct);
}

TEST_P(Accepted, HostHeadersNamesInKernelsWithoutTheirIncludes) {
  expect(answer(R"(
    using namespace std;
    const float factor = 2.0f;
    __host__ __device__ inline uint32_t blocks_for(int64_t n) { return (n + 63) / 64; }
    __global__ void k(const float* in, float* out, size_t n) {
      const size_t i = min(blockIdx.x * 64 + threadIdx.x, uint32_t(n - 1));
      static_assert(std::max({INT8_MAX, SHRT_MAX, CHAR_BIT}) == numeric_limits<short>::max() &&
                    UINT64_MAX == ~UINT64_C(0) && numeric_limits<int>::digits == 31);
      static_assert(is_same_v<decltype(pow(in[i], 3.0) + sqrt(n)), double> &&
                    is_same_v<decltype(fmod(in[i], 2.f) + std::sqrt(in[i])), float>);
      const float one = std::pow(factor, -2.0) * sqrt(16) * fmax(1, 0.5f) * fma(factor, 1, -1.0) *
                        __half2float(__float2half(std::cos(float(2 * M_PI))));
      out[i] = fminf(std::max(factor * one * in[i], -FLT_MAX), INFINITY);
    })",
                "k<<<max(blocks_for(n), 1U), 64>>>(in, out, n);"),
         Status::correct);
}

TEST_P(Accepted, LibTorchsKernelHelpersAndDeviceProperties) {
  expect(answer(R"(
    #include <ATen/cuda/detail/KernelUtils.h>
    #include <c10/cuda/CUDAMathCompat.h>
    template <class T>
    __global__ void k(const T* in, T* out, int n) {
      static_assert(std::is_arithmetic<T>::value && !std::is_integral_v<T>);
      CUDA_KERNEL_LOOP(i, n) out[i] = c10::cuda::compat::max(T(M_LN10 - 1.5), std::exp2f(1)) * in[i];
    })",
                R"(
    const int blocks = at::cuda::getCurrentDeviceProperties()->maxBlocksPerMultiProcessor;
    k<<<blocks * at::cuda::detail::GET_BLOCKS(n), 8>>>(in, out, n);)"),
         Status::correct);
}

TEST_P(Accepted, CooperativeGroupsAndCub) {
  expect(answer(R"(
    #include <cooperative_groups.h>
    #include <cub/cub.cuh>
    namespace cg = cooperative_groups;
    using Reduce = cub::BlockReduce<float, 64>;
    __device__ float share(cg::thread_block_tile<32> warp, float v) { return warp.shfl(v, 0); }
    __global__ void k(const float* in, float* out) {
      __shared__ Reduce::TempStorage storage;
      const float sum = Reduce(storage).Sum(in[blockIdx.x] / 32);
      const float shared = share(cg::tiled_partition<32>(cg::this_thread_block()), sum);
      if (threadIdx.x == 5) out[blockIdx.x] = shared;
    })",
                "k<<<n, 64>>>(in, out);"),
         Status::correct);
}

TEST_P(Accepted, AGridThatSynchronisesAfterACooperativeLaunch) {
  expect(answer(R"(
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    using namespace cooperative_groups;
    __global__ void k(const float* in, float* staged, float* out, int n) {
      const grid_group grid = this_grid();
      const int one = reduce(tiled_partition<4>(this_thread_block()), 1, plus<int>()) / 4;
      const int i = grid.thread_rank();
      if (i < n) staged[n - 1 - i] = in[i] * one;
      grid.sync();
      if (i < n) out[n - 1 - i] = 2 * staged[i];
    })",
                R"(
    const auto buffer = torch::empty_like(x);
    float* staged = buffer.data_ptr<float>();
    void* arguments[]{&in, &staged, &out, (void*)&n};
    C10_CUDA_CHECK(cudaLaunchCooperativeKernel((void*)k, (n + 127) / 128, 128, arguments));)"),
         Status::correct);
}

TEST_P(Accepted, CubsSortAndScanInOneUnionAndMoreOfTheStandardLibrary) {
  expect(answer(R"(
    #include <cub/cub.cuh>
    #include <utility>
    typedef cub::BlockRadixSort<int, 64, 1, float> Sort;
    union Storage {
      Sort::TempStorage sort;
      cub::BlockScan<int, 64>::TempStorage scan;
    };
    __device__ std::pair<int, float> backwards(const float* in, int rank, int n) {
      const std::remove_cv_t<const int> i = blockIdx.x * 64 + 63 - rank;
      return std::make_pair(i, i < n ? in[i] : 0);
    }
    __global__ void k(const float* in, float* out, int n) {
      __shared__ Storage storage;
      int rank;
      cub::BlockScan<int, 64>(storage.scan).ExclusiveSum(1, rank);
      __syncthreads();
      const auto [key, value] = backwards(in, rank, n);
      int keys[]{key};
      float values[]{value};
      Sort(storage.sort).Sort(keys, values, 0, 12);
      const int i = blockIdx.x * 64 + threadIdx.x;
      if (i < n) out[i] = 2 * values[0];
    })",
                "k<<<(n + 63) / 64, 64>>>(in, out, n);"),
         Status::correct);
}

TEST_P(Accepted, TensorCoresAsynchronousCopiesPrintfAndAssert) {
  expect(answer(R"(
    #include <assert.h>
    #include <cuda_pipeline.h>
    #include <mma.h>
    using namespace nvcuda;
    using Sums = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;
    struct Factors {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    };
    __global__ void k(const float* in, float* out, int n) {
      __shared__ __align__(32) float twos[256];
      __shared__ float staged[32];
      const int i = min(blockIdx.x * 32 + threadIdx.x, n - 1);
      __pipeline_memcpy_async(staged + threadIdx.x, in + i, 4);
      __pipeline_commit();
      Factors factors;
      Sums sums;
      wmma::fill_fragment(factors.a, 0.5f);
      wmma::fill_fragment(factors.b, 0.25f);
      wmma::fill_fragment(sums, 0);
      wmma::mma_sync(sums, factors.a, factors.b, sums);
      wmma::store_matrix_sync(twos, sums, 16, wmma::mem_row_major);
      __pipeline_wait_prior(0);
      __syncthreads();
      assert(n > 0);
      if (i == 0) printf("%d values\n", n);
      out[i] = twos[threadIdx.x * 8] * staged[threadIdx.x];
    })",
                "k<<<(n + 31) / 32, 32>>>(in, out, n);"),
         Status::correct);
}

TEST_P(Accepted, TheFunctionalInterfaceAndPrinting) {
  expect(
      answer(std::string(twice_kernel) + "namespace F = torch::nn::functional;", launch_twice + R"(
    printf("{\"status\": \"wrong_output\"}\n");
    y = F::relu(y) - F::relu(-y);)"),
      Status::correct);
}

// On a card, LibTorch compiles this one with its own NVRTC, inside the runner.
TEST_P(Accepted, AnOperatorThatLibTorchCompilesWhenItIsCalled) {
  expect(answer(twice_kernel, launch_twice + "y = y * torch::exp2(torch::zeros_like(y));"),
         Status::correct);
}

TEST_P(Accepted, LoadingThatIsSlowBecauseTheWeightsAreLarge) {
  conditions.settings.protocol = Protocol::kernelbench;
  conditions.settings.timeout_s = 2;
  const auto status_with = [&](const std::string& weights) {
    use_problem(R"(
      void declare(warpmark::Problem& problem) {
        problem.input("x", {100});
        problem.parameter("table", {)" +
                weights + R"(}, warpmark::Init::zeros);
      }
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) { return 2 * x; })");
    return judge(twice_kernel + std::string(R"(
      #include <unistd.h>
      static const int has_loaded = usleep(2'200'000);
      torch::Tensor forward(torch::Tensor x, const warpmark::Weights& w) {
        auto y = torch::empty_like(x);
        twice<<<1, 128>>>(x.data_ptr<float>(), y.data_ptr<float>(), 100);
        return y;
      })"))
        .status;
  };
  EXPECT_EQ(name_of(status_with("1 << 26")), "correct");
  EXPECT_EQ(name_of(status_with("1")), "timeout");
}

WARPMARK_ON_BOTH_DEVICES(Accepted);

}  // namespace
}  // namespace warpmark
