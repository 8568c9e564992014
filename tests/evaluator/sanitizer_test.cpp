// Mistakes that a GPU may hide, and that the virtual device reports.

#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using Sanitizer = Evaluation;
using testing::HasSubstr;

TEST_P(Sanitizer, HostCodeThatReadsOrWritesDeviceMemory) {
  expect(answer(twice_kernel, launch_twice + "if (in[3] == 1) y.zero_();"), Status::runtime_error,
         "answer.cu:9: host code read byte 12 of input 'x' (4000 bytes), which is on the GPU");
  expect(answer(twice_kernel, launch_twice + "y.accessor<float, 2>()[1][0] = 0;"),
         Status::runtime_error,
         "answer.cu:9: host code wrote byte 400 of a tensor of shape [10, 100]");
}

TEST_P(Sanitizer, ACpuOperatorOnDeviceMemory) {
  expect(answer("", "y.copy_(2 * torch::from_blob(x.data_ptr(), x.sizes()));"),
         Status::runtime_error, "of input 'x' (4000 bytes), which is on the GPU");
}

TEST_P(Sanitizer, AKernelThatUsesAHostPointer) {
  expect(answer(twice_kernel, "twice<<<1, 1>>>(x.cpu().data_ptr<float>(), out, n);"),
         Status::runtime_error, "host pointer");
}

TEST_P(Sanitizer, AKernelThatUsesAFreedTensor) {
  const Verdict verdict =
      judge(answer(twice_kernel, "in = x.flatten().clone().data_ptr<float>();" + launch_twice));
  EXPECT_EQ(verdict.status, Status::runtime_error);
  EXPECT_THAT(verdict.message, testing::AllOf(HasSubstr("answer.cu:2:"), HasSubstr("freed"),
                                              HasSubstr("a tensor of shape [1000]")));
}

// The emulator happens to run the writing warp first, so the output is right.
TEST_P(Sanitizer, ARaceFailsUnderStrictAndIsAWarningOtherwise) {
  const std::string source = answer(R"(
    __global__ void k(const float* in, float* out) {
      __shared__ float factor;
      if (threadIdx.x == 0) factor = in[0] == in[0] ? 2 : 0;
      __syncwarp();
      out[threadIdx.x] = factor * in[threadIdx.x];
    })",
                                    "k<<<1, n>>>(in, out);");
  expect(source, Status::runtime_error, "shared variable 'factor'");
  conditions.settings.protocol = Protocol::kernelbench;
  const Verdict verdict = judge(source);
  EXPECT_EQ(verdict.status, Status::correct) << verdict.message;
  EXPECT_THAT(verdict.warnings(), testing::ElementsAre(HasSubstr("shared variable 'factor'")));
}

// Run to its end, the first warp would overwrite the value before the others had read it.
TEST_P(Sanitizer, ARaceThatWarpsInStepHideFailsOnlyUnderStrict) {
  const std::string source = answer(R"(
    __global__ void k(const float* in, float* out) {
      __shared__ float row[1024];
      row[threadIdx.x] = in[0] == in[0] ? 2 : 0;
      __syncthreads();
      const float factor = row[0];
      row[threadIdx.x] = factor * in[threadIdx.x];
      __syncthreads();
      out[threadIdx.x ^ 1] = row[threadIdx.x ^ 1];
    })",
                                    "k<<<1, n>>>(in, out);");
  expect(source, Status::runtime_error, "shared variable 'row'");
  conditions.settings.protocol = Protocol::kernelbench;
  const Verdict verdict = judge(source);
  EXPECT_EQ(verdict.status, Status::correct) << verdict.message;
  EXPECT_THAT(verdict.warnings(), testing::ElementsAre(HasSubstr("race between warps")));
}

TEST_P(Sanitizer, ALoopWithoutItsSecondBarrierIsWrongUnderEveryProtocol) {
  conditions.settings.protocol = Protocol::kernelbench;
  const Verdict verdict = judge(answer(R"(
    __global__ void k(const float* in, float* out, int n) {
      __shared__ float tile[100];
    #pragma unroll 1
      for (int start = 0; start < n; start += 100) {
        tile[threadIdx.x] = in[start + threadIdx.x];
        __syncthreads();
        out[start + 99 - threadIdx.x] = 2 * tile[99 - threadIdx.x];
      }
    })",
                                       "k<<<1, 100>>>(in, out, n);"));
  EXPECT_EQ(verdict.status, Status::wrong_output) << verdict.message;
}

// `stage` fills rows of 128, of which the last 28 are uninitialised shared memory. Its blocks also
// race for the very last element.
constexpr const char* padding_kernels = R"(
    __global__ void stage(const float* in, float* scratch) {
      __shared__ float row[128];
      if (threadIdx.x < 100) row[threadIdx.x] = 2 * in[blockIdx.x * 100 + threadIdx.x];
      __syncthreads();
      scratch[blockIdx.x * 128 + threadIdx.x] = row[threadIdx.x];
      if (threadIdx.x == 0) scratch[1280] = blockIdx.x;
    }
    __global__ void gather(const float* scratch, float* out, int width, int bias_index) {
      __shared__ float row[128];
      row[threadIdx.x] = scratch[blockIdx.x * 128 + threadIdx.x];
      __syncthreads();
      float value = row[threadIdx.x];
      if (width > 100) value = fminf(value, row[width - 1]);
      if (bias_index > 0) value += scratch[bias_index] - 9;
      if (threadIdx.x < 100) out[blockIdx.x * 100 + threadIdx.x] = value;
    })";
const std::string launch_stage = R"(
    auto all = torch::empty({1281}, x.options());
    float* scratch = all.data_ptr<float>();
    stage<<<10, 128>>>(in, scratch);)";

TEST_P(Sanitizer, WhatChangesOnlyUnusedScratchSpaceIsAWarning) {
  const Verdict verdict = judge(answer(padding_kernels, launch_stage + R"(
    gather<<<10, 128>>>(scratch, out, 100, 0);
    y.copy_(all.narrow(0, 0, 1280).view({10, 128}).slice(1, 0, 100).contiguous());
    cudaMemcpy(out, scratch, 400, cudaMemcpyDeviceToDevice);
    y += all.zero_().sum();)"));
  EXPECT_EQ(verdict.status, Status::correct) << verdict.message;
  EXPECT_THAT(verdict.warnings(), testing::ElementsAre(HasSubstr("race between blocks"),
                                                       HasSubstr("uninitialised shared memory")));
}

// In each the output happens to be right: fminf drops the NaN, and the last block wins the race.
TEST_P(Sanitizer, AFindingIsFollowedFromScratchSpaceToTheOutput) {
  expect(answer(padding_kernels, launch_stage + "gather<<<10, 128>>>(scratch, out, 101, 0);"),
         Status::runtime_error, "answer.cu:7: uninitialised shared memory");
  expect(answer(padding_kernels, launch_stage + "gather<<<10, 128>>>(scratch, out, 100, 1280);"),
         Status::runtime_error, "answer.cu:8: race between blocks");
  expect(answer(padding_kernels,
                launch_stage + "gather<<<10, 128>>>(scratch, out, 100, 0); y += all[1280] - 9;"),
         Status::runtime_error, "answer.cu:8: race between blocks");
}

TEST_P(Sanitizer, RacingWritesOfOneValueAreAWarning) {
  const Verdict verdict = judge(answer(twice_kernel, "twice<<<2, 128>>>(in, out, n);"));
  EXPECT_EQ(verdict.status, Status::correct) << verdict.message;
  EXPECT_THAT(verdict.warnings(), testing::ElementsAre(testing::StartsWith("answer.cu:2:")));
}

TEST_P(Sanitizer, AFailedAssertionKeepsWhatTheKernelPrinted) {
  const Verdict verdict = judge(answer(
      R"(__global__ void k(int n) { printf("n is %d\n", n); assert(n < 5); })", "k<<<1, 1>>>(n);"));
  EXPECT_EQ(verdict.status, Status::runtime_error);
  EXPECT_THAT(verdict.message, HasSubstr("answer.cu:2: assertion `n < 5` failed"));
  EXPECT_THAT(verdict.printed, HasSubstr("n is 1000"));
}

TEST_P(Sanitizer, LibTorchFromAnotherThreadIsUnsupported) {
  expect(answer("#include <thread>\n" + std::string(twice_kernel),
                "std::thread([&] { torch::zeros({1}, x.options()); }).join();" + launch_twice),
         Status::unsupported, "aten::zeros was called from a thread that the answer started");
}

INSTANTIATE_TEST_SUITE_P(Virtual, Sanitizer, testing::Values("virtual"));

}  // namespace
}  // namespace warpmark
