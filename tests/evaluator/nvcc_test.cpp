// Answers that nvcc really compiles. Each takes it most of a minute, so each holds many constructs.

#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class Nvcc : public Evaluation {
 protected:
  void SetUp() override {
    const char* choice = std::getenv("WARPMARK_NVCC");
    if (choice != nullptr && choice == std::string_view("off")) unsetenv("WARPMARK_NVCC");
    Evaluation::SetUp();
    if (!IsSkipped() && !conditions.device.versions.contains("nvcc")) {
      GTEST_SKIP() << "this machine has no usable nvcc";
    }
  }
};

TEST_P(Nvcc, RunsThrustBesideTheAnswersOwnKernels) {
  use_problem(R"(
    void declare(warpmark::Problem& problem) { problem.input("x", {6000}); }
    torch::Tensor forward(torch::Tensor x) {
      auto sorted = std::get<0>(x.sort());
      return 3 * (sorted + std::get<0>(x.cummax(0))) - x.max();
    })");
  const Verdict verdict = judge(answer(R"(
    #include <ATen/cuda/CUDAContext.h>
    #include <thrust/execution_policy.h>
    #include <thrust/reduce.h>
    #include <thrust/scan.h>
    #include <thrust/sort.h>
    #include <thrust/transform.h>
    __constant__ float factor;
    template <class Function>
    static __global__ void each(int n, Function function) {
      for (int i = threadIdx.x; i < n; i += blockDim.x) function(i, factor);
    })",
                                       R"(
    const auto policy = thrust::cuda::par.on(at::cuda::getCurrentCUDAStream());
    auto sorted_tensor = x.clone();
    float* sorted = sorted_tensor.data_ptr<float>();
    thrust::sort(policy, sorted, sorted + n);
    thrust::inclusive_scan(policy, in, in + n, out, thrust::maximum<float>());
    thrust::transform(policy, sorted, sorted + n, out, out, thrust::plus<float>());
    const float most = thrust::reduce(policy, in, in + n, -INFINITY, thrust::maximum<float>());
    const float three = 3;
    cudaMemcpyToSymbol(factor, &three, sizeof three);
    each<<<1, 128>>>(n, [=] __device__(int i, float by) { out[i] = by * out[i] - most; });)"));
  EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
  EXPECT_EQ(verdict.loading.nvcc_reason, "Thrust");
}

TEST_P(Nvcc, BlamesTheAnswerForAMistakeBesideThrust) {
  const Verdict verdict = judge(answer("#include <thrust/swap.h>", "thrust::swap(out, missing);"));
  EXPECT_EQ(name_of(verdict.status), "compile_error");
  EXPECT_THAT(verdict.message, HasSubstr("answer.cu:8: error: identifier \"missing\""));
  EXPECT_EQ(verdict.loading.nvcc_reason, "Thrust");
}

TEST_P(Nvcc, CompilesAnExtensionThatFailsByTheFastRoute) {
  if (!has_python_worker()) GTEST_SKIP() << "this build has no Python";
  problem = {.id = "own", .name = "own", .path = "own.py", .source = R"(
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 6 * x
def get_inputs():
    return [torch.randn(100)]
def get_init_inputs():
    return []
)"};
  const Verdict verdict = judge(R"py(
import torch
from torch.utils.cpp_extension import load_inline
source = """
#define IN_ONE_BLOCK <<<1, 100>>>
__global__ void scale(float* y, int n) { y[threadIdx.x] *= std::extent_v<int[2]> * n; }
torch::Tensor scaled(torch::Tensor x) {
  auto y = torch::clone(x);
  scale IN_ONE_BLOCK(y.data_ptr<float>(), 3);
  return y;
}"""
module = load_inline("scaling", "torch::Tensor scaled(torch::Tensor x);", source, ["scaled"])
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return module.scaled(x)
)py");
  EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
  EXPECT_EQ(verdict.loading.nvcc_reason, "std::extent_v in device code");
}

WARPMARK_ON_BOTH_DEVICES(Nvcc);

}  // namespace
}  // namespace warpmark
