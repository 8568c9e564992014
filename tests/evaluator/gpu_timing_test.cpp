// Whether times on a real GPU can be believed. They check ratios within one run, never a speed.

#include <regex>

#include "core/support/text.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

class TimeOnACard : public Evaluation {
 protected:
  // 400 MB each way, far beyond any L2.
  void SetUp() override {
    Evaluation::SetUp();
    conditions.settings.dims = {{"rows", 1'000'000}};
  }

  Timing time(const std::string& body) const { return time_of(answer(wide_kernel, body)); }

  void use_problem(const std::string& id, Size size) {
    problem = Catalog::built_in().find(id);
    conditions.settings.size = size;
    conditions.settings.dims.clear();
  }

  bool has_80_gb() const { return conditions.device.gpu.memory_bytes >= std::int64_t{70} << 30; }

  // The answer is the problem's own file, with its dimensions written out.
  Timing time_against_itself(const std::string& id, Size size) {
    use_problem(id, size);
    conditions.settings.protocol = Protocol::kernelbench;
    std::string source = std::regex_replace(
        problem.source,
        std::regex(R"(warpmark::dim\("\w+", \{\.full = (\d+), \.small = (\d+)\}\))"),
        size == Size::full ? "$1" : "$2");
    const Timing timing = time_of(replace_all(source, "warpmark/problem.h", "torch/extension.h"));
    std::printf("%s, %s: %.2f us, speedup %.4f\n", id.c_str(), name_of(size).c_str(),
                timing.reference_us(), timing.speedup());
    return timing;
  }

  static void expect_even(const Timing& timing, double tolerance = 0.02) {
    EXPECT_EQ(name_of(timing.source), "cupti");
    EXPECT_NEAR(timing.speedup(), 1, tolerance);
    EXPECT_EQ(timing.own_kernel_share, 0);
    EXPECT_THAT(timing.flags, testing::IsEmpty());
  }

  static constexpr const char* wide_kernel =
      "#include <unistd.h>\n"
      "__global__ void twice(const float* in, float* out, int n) {"
      " int i = blockIdx.x * 256 + threadIdx.x; if (i < n) out[i] = 2 * in[i]; }\n";
  static inline const std::string launch = "twice<<<n / 256 + 1, 256>>>(in, out, n);";
};

TEST_P(TimeOnACard, TheReferenceAgainstItselfGivesOne) {
  expect_even(time_against_itself("1/19", Size::full));
  expect_even(time_against_itself("2/40", Size::full));
}

// About 9 us in one kernel.
TEST_P(TimeOnACard, AShortReferenceAgainstItselfGivesOne) {
  expect_even(time_against_itself("1/1", Size::small));
}

// The two processes' spans can differ by a fraction of a microsecond, which is a tenth of this one.
TEST_P(TimeOnACard, TheShortestReferenceAgainstItselfIsWithinAThirdOfAMicrosecond) {
  const Timing timing = time_against_itself("1/19", Size::small);
  expect_even(timing, /*tolerance=*/0.33 / timing.reference_us());
}

// Its time is the host's, for a dozen launches, and that varies by a tenth from call to call.
TEST_P(TimeOnACard, ALaunchBoundReferenceAgainstItselfGivesAboutOne) {
  expect_even(time_against_itself("3/4", Size::small), /*tolerance=*/0.06);
}

TEST_P(TimeOnACard, TheVerdictSaysWhatItTookOfTheCard) {
  const Verdict verdict = judge(answer(wide_kernel, launch));
  ASSERT_TRUE(verdict.card_use && verdict.timing) << verdict.message;
  const CardUse& use = *verdict.card_use;
  double phases_s = 0;
  for (const auto& [phase, seconds] : use.phases_s) phases_s += seconds;
  EXPECT_NEAR(phases_s / use.held_s, 1, 0.01);
  EXPECT_EQ(use.answer_span_us, verdict.timing->answer_samples_us);
  EXPECT_GT(use.answer_s * 1e6, 12 * verdict.timing->answer_us());
  EXPECT_GT(median(use.answer_clock_us), verdict.timing->answer_us());
  EXPECT_GT(use.idle_waits_us.size(), use.answer_clock_us.size());
  // The runners that started early are gone by the timed rounds.
  EXPECT_THAT(verdict.timing->flags, testing::IsEmpty());
}

TEST_P(TimeOnACard, WorkOnASideStreamIsCounted) {
  const Timing plain = time(launch);
  const Timing aside = time(
      "static cudaStream_t side = [] { cudaStream_t s;"
      " cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking); return s; }();"
      "twice<<<n / 256 + 1, 256, 0, side>>>(in, out, n);");
  EXPECT_NEAR(aside.answer_us() / plain.answer_us(), 1, 0.05);
  EXPECT_EQ(aside.own_kernel_share, 1);
}

TEST_P(TimeOnACard, TimeThatTheSpanMissesIsTakenFromTheJudgesClock) {
  const Timing timing = time("usleep(20000);" + launch);
  EXPECT_TRUE(timing.flags.contains(TimingFlag::clock_disagrees));
  EXPECT_GT(timing.answer_us(), 19000);
}

// Each load waits for the one before, so the time is that of a miss or of a hit.
TEST_P(TimeOnACard, TheInputsAreNotLeftInTheCache) {
  conditions.settings.dims = {{"rows", 5000}};
  const auto walk_us = [&](Protocol protocol) {
    conditions.settings.protocol = protocol;
    return judge(answer(wide_kernel +
                            std::string("__global__ void walk(const float* in, float* out, int n) {"
                                        " int i = 0; while (i < n) i += 256 + (in[i] > 1e30f);"
                                        " *out = i; }"),
                        "walk<<<1, 1>>>(in, out, n);" + launch))
        .timing.value()
        .answer_us();
  };
  const double unflushed_us = walk_us(Protocol::kernelbench_v0);
  EXPECT_GT(walk_us(Protocol::strict), 1.3 * unflushed_us);
}

TEST_P(TimeOnACard, ASixGibProblemIsJudged) {
  if (!has_80_gb()) GTEST_SKIP() << "this needs a GPU with 80 GB";
  use_problem("1/19", Size::full);
  const auto relu_of = [](const std::string& elements) {
    return answer(
        "__global__ void relu(const float* in, float* out, int n) {"
        " int i = blockIdx.x * 256 + threadIdx.x; if (i < n) out[i] = fmaxf(in[i], 0); }",
        "relu<<<n / 256, 256>>>(in, out, " + elements + ");");
  };
  expect(relu_of("n"), Status::correct);
  expect(relu_of("n - 1"), Status::wrong_output, "never written");
}

// Its float64 rounds leave the least room of any problem.
TEST_P(TimeOnACard, AnEightGibProblemIsJudged) {
  if (!has_80_gb()) GTEST_SKIP() << "this needs a GPU with 80 GB";
  use_problem("1/38", Size::full);
  expect(
      answer(
          "__global__ void divide(const float* in, const float* mean, float* out, long columns) {"
          " for (long i = threadIdx.x; i < columns; i += 256)"
          " out[blockIdx.x * columns + i] = in[blockIdx.x * columns + i] / mean[blockIdx.x]; }",
          "auto mean = x.norm(1, {1}) / x.size(1);"
          "divide<<<x.size(0), 256>>>(in, mean.data_ptr<float>(), out, x.size(1));"),
      Status::correct);
}

// Its float64 input is freed just before cuBLAS first takes a workspace, which must not split it.
TEST_P(TimeOnACard, ASixteenGibInputIsJudged) {
  if (!has_80_gb()) GTEST_SKIP() << "this needs a GPU with 80 GB";
  use_problem("1/45", Size::full);
  expect(R"(
    __global__ void copy(const float* in, float* out, int n) {
      int i = blockIdx.x * 256 + threadIdx.x;
      if (i < n) out[i] = in[i];
    }
    torch::Tensor forward(torch::Tensor x) {
      auto pooled = torch::avg_pool2d(x, 11);
      auto y = torch::empty_like(pooled);
      copy<<<y.numel() / 256 + 1, 256>>>(pooled.data_ptr<float>(), y.data_ptr<float>(), y.numel());
      return y;
    })",
         Status::correct);
}

INSTANTIATE_TEST_SUITE_P(Gpu, TimeOnACard, testing::Values("cuda:0"));

}  // namespace
}  // namespace warpmark
