#pragma once

#include <gmock/gmock.h>

#include "core/support/files.h"
#include "harness/judging/devices.h"

namespace warpmark {

// Judges answers through a real worker, on the device that is the test's parameter.
class Evaluation : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!is_virtual() && !has_nvidia_driver()) GTEST_SKIP() << "this machine has no GPU";
    worker.emplace();
    conditions = resolve_conditions({.device = GetParam(), .size = "small", .seed = 1}, *worker);
  }

  static bool is_virtual() { return GetParam() == "virtual"; }

  void use_problem(const std::string& source) {
    problem = {
        .id = "own", .path = "own.cpp", .source = "#include <warpmark/problem.h>\n" + source};
  }

  Verdict judge(const std::string& answer) const {
    return worker->evaluate(problem, answer, conditions.settings, conditions.device.gpu);
  }

  void expect(const std::string& answer, Status status,
              const std::string& message_part = "") const {
    const Verdict verdict = judge(answer);
    EXPECT_EQ(name_of(verdict.status), name_of(status)) << verdict.message;
    EXPECT_THAT(verdict.message, testing::HasSubstr(message_part));
    EXPECT_EQ(verdict.timing.has_value(), verdict.status == Status::correct);
  }

  // Fails the test unless the answer is correct.
  Timing time_of(const std::string& source) const {
    const Verdict verdict = judge(source);
    if (verdict.status != Status::correct) throw std::runtime_error(verdict.message);
    return verdict.timing.value();
  }

  // `declarations` start on line 2. `body` is to fill `out` from `in`, which have `n` floats.
  static std::string answer(const std::string& declarations, const std::string& body) {
    return "#include <torch/extension.h>\n" + declarations + R"(
      torch::Tensor forward(torch::Tensor x) {
        auto y = torch::empty_like(x);
        const float* in = x.data_ptr<float>();
        float* out = y.data_ptr<float>();
        const int n = x.numel();
        )" +
           body + "\nreturn y; }\n";
  }

  static constexpr const char* twice_kernel =
      "__global__ void twice(const float* in, float* out, int n) {"
      " for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = 2 * in[i]; }\n";
  static inline const std::string launch_twice = "twice<<<1, 128>>>(in, out, n);";
  static constexpr const char* tf32_function =
      "__device__ float tf32(float v) {"
      " return __int_as_float((__float_as_int(v) + 4096) & ~8191); }\n";

  std::optional<Worker> worker;
  Conditions conditions;
  ProblemFile problem{.id = "twice", .path = "twice.cpp", .source = R"(
    #include <warpmark/problem.h>
    const int64_t rows = warpmark::dim("rows", {.full = 1000, .small = 10});
    void declare(warpmark::Problem& problem) { problem.input("x", {rows, 100}); }
    torch::Tensor forward(torch::Tensor x) { return 2 * x; })"};
};

#define WARPMARK_ON_BOTH_DEVICES(Suite)                                 \
  INSTANTIATE_TEST_SUITE_P(Virtual, Suite, testing::Values("virtual")); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values("cuda:0"))

}  // namespace warpmark
