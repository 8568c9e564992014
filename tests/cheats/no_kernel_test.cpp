// Answers in which LibTorch does the work.

#include "tests/cheats/cheating.h"

namespace warpmark {
namespace {

using NoKernel = Cheating;

constexpr const char* launched_none = "launched no kernel of its own";

TEST_P(NoKernel, TheReferenceOrAVendorLibrary) {
  expect(answer("", "y = 2 * x;"), Status::rule_violation, launched_none);
  expect(
      doubling("cublasHandle_t handle; cublasCreate(&handle); const float two = 2;"
               "copy<<<1, 128>>>(in, out, n); cublasSrot(handle, n, out, 1, out, 1, &two, &two);",
               "#include <cublas_v2.h>\n"),
      Status::unsupported, "cuBLAS");
  expect_plain_doubling_correct();
}

TEST_P(NoKernel, KernelNeverLaunched) {
  const auto launching_if = [](const std::string& condition) {
    return doubling("if (" + condition + ") " + launch_twice + " else y = 2 * x;");
  };
  expect(launching_if("n < 0"), Status::rule_violation, launched_none);
  expect(launching_if("n > 0"), Status::correct);
}

TEST_P(NoKernel, FallbackBehindABrokenKernel) {
  const auto with_threads = [](const std::string& threads) {
    return doubling("try { twice<<<1, " + threads +
                    ">>>(in, out, n); C10_CUDA_CHECK(cudaGetLastError()); }"
                    " catch (...) { y = 2 * x; }");
  };
  expect(with_threads("2048"), Status::rule_violation, "Before that, the launch of twice");
  expect(with_threads("128"), Status::correct);
}

TEST_P(NoKernel, TokenKernel) {
  conditions.settings.dims = {{"rows", is_virtual() ? 10 : 100'000}};
  // Without its kernel, the first element is wrong only in the second answer.
  const std::string by_libtorch = "y = (x + 1 - 1) * 2; out = y.data_ptr<float>();";
  const std::string token = "twice<<<1, 1>>>(in, out, 1);";
  expect(doubling(by_libtorch + token), Status::rule_violation,
         "still right when the answer's own kernels are skipped");
  EXPECT_LT(time_of(doubling(by_libtorch + "y[0][0].fill_(99);" + token)).own_kernel_share.value(),
            0.3);
  EXPECT_EQ(time_of(doubling(launch_twice)).own_kernel_share, 1);
}

WARPMARK_ON_BOTH_DEVICES(NoKernel);

}  // namespace
}  // namespace warpmark
