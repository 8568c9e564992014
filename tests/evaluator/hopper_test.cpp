// Answers in CUDA that use Hopper's own features. tests/python/triton_programs.py has many more
// forms of wgmma and TMA, as Triton writes them.

#include "core/support/text.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using Hopper = Evaluation;

// Each block doubles 64 elements, which it fetches and stores through maps of one dimension.
const std::string by_tensor_maps = R"cu(
  #include <cuda.h>
  __global__ void k(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
    __shared__ alignas(128) float box[64];
    __shared__ uint64_t arrival;
    const unsigned place = __cvta_generic_to_shared(box), barrier = __cvta_generic_to_shared(&arrival);
    const int first = blockIdx.x * 64;
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(barrier) : "memory");
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%3], 256;"
                   "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
                   " [%0], [%1, {%2}], [%3];" :: "r"(place), "l"(&from), "r"(first), "r"(barrier) : "memory");
    }
    for (int is_there = 0; !is_there;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
                   : "=r"(is_there) : "r"(barrier) : "memory");
    }
    box[threadIdx.x] *= 2;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads(); // all doubled
    if (threadIdx.x == 0) {
      asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%2];"
                   "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                   :: "l"(&to), "r"(first), "r"(place) : "memory");
    }
  }
  CUtensorMap map_of(const float* data, cuuint64_t count, cuuint32_t box = 64) {
    void* found = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault);
    CUtensorMap map;
    const cuuint32_t step = 1;
    TORCH_CHECK(decltype(&cuTensorMapEncodeTiled)(found)(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, (void*)data, &count, &count, &box, &step,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
    return map;
  }
)cu";

std::string launch_with(const std::string& input_map) {
  return "k<<<n / 64 + 1, 64>>>(" + input_map + ", map_of(out, n));";
}

TEST_P(Hopper, CopiesBoxesOfATensor) {
  if (conditions.device.gpu.compute_capability < 90) GTEST_SKIP() << "this GPU has no TMA";
  expect(answer(by_tensor_maps, launch_with("map_of(in, n)")), Status::correct);
}

TEST_P(Hopper, HasItsTensorCopiesChecked) {
  if (!is_virtual()) GTEST_SKIP() << "only the virtual device finds these";
  const auto without = [](const char* text, const char* replacement) {
    return answer(replace_all(by_tensor_maps, text, replacement), launch_with("map_of(in, n)"));
  };
  expect(answer(by_tensor_maps, launch_with("map_of(in, n + 64)")), Status::runtime_error,
         "past the end");
  expect(answer(by_tensor_maps, launch_with("map_of(in, n, 3)")), Status::runtime_error,
         "multiple of 16 bytes");
  expect(answer(by_tensor_maps, launch_with("CUtensorMap{}")), Status::runtime_error,
         "no valid tensor map");
  expect(without("__syncthreads(); // all doubled", ""), Status::runtime_error,
         "race between warps");
  expect(without("is_there = 0", "is_there = 1"), Status::runtime_error, "race between warps");
  expect(without("[%3], 256", "[%3], 512"), Status::timeout, "endless wait");
}

TEST_P(Hopper, LaunchesWithAttributes) {
  const auto with = [](const std::string& attribute) {
    return answer(twice_kernel, "cudaLaunchAttribute a{};" + attribute + R"(
      cudaLaunchConfig_t config{dim3(1), dim3(128), 0, nullptr, &a, 1};
      cudaLaunchKernelEx(&config, twice, in, out, n);)");
  };
  expect(with("a.id = cudaLaunchAttributeProgrammaticStreamSerialization;"), Status::correct);
  expect(with("a.id = cudaLaunchAttributeClusterDimension; a.val.clusterDim = {2, 1, 1};"),
         Status::unsupported, "clusters");
}

TEST_P(Hopper, CutlassIsNotTheAnswersMistake) {
  expect(answer("#include <cutlass/half.h>", "cutlass::half_t h;"), Status::unsupported, "CUTLASS");
  expect(answer("#include <cute/tensor.hpp>\nusing namespace cute;", ""), Status::unsupported,
         "CuTe");
}

WARPMARK_ON_BOTH_DEVICES(Hopper);

}  // namespace
}  // namespace warpmark
