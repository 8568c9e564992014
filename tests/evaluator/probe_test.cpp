// The size `probed`, on a problem whose tensors have 16 GiB each at the full size.

#include <fmt/format.h>

#include "core/support/text.h"
#include "core/verdict/profile.h"
#include "harness/feedback/reward.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class Probe : public Evaluation {
 protected:
  void SetUp() override {
    Evaluation::SetUp();
    conditions.settings.size = Size::probed;
    use_sizes("{.full = 16384, .small = 10}", "{.full = 262144, .small = 100}");
  }

  void use_sizes(const std::string& rows, const std::string& columns,
                 const std::string& result = "2 * x") {
    use_problem(fmt::format(R"(
      const int64_t rows = warpmark::dim("rows", {});
      const int64_t columns = warpmark::dim("columns", {});
      void declare(warpmark::Problem& problem) {{ problem.input("x", {{rows, columns}}); }}
      torch::Tensor forward(torch::Tensor x) {{ return {}; }})",
                            rows, columns, result));
  }

  // `kernel` is the body of k(in, out, n), and `host` comes before y is returned.
  static std::string with(const std::string& kernel, const std::string& host = launch) {
    return replace_all(
        answer("__global__ void k(const float* in, float* out, long n) {" + kernel + "}", host),
        "const int n", "const long n");
  }

  void expect_no_speedup(const std::string& source, const std::string& reason) const {
    const Verdict verdict = judge(source);
    EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
    EXPECT_FALSE(verdict.timing);
    EXPECT_THAT(verdict.message, testing::AllOf(HasSubstr("no speedup"), HasSubstr(reason)));
    EXPECT_EQ(reward_of(verdict, {}), (Reward{0, RewardReason::untimed}));
  }

  static inline const std::string index = "long i = blockIdx.x * 256L + threadIdx.x;";
  static inline const std::string twice = index + "if (i < n) out[i] = 2 * in[i];";
  static inline const std::string launch = "k<<<(n + 255) / 256, 256>>>(in, out, n);";
};

TEST_P(Probe, TimesBothSidesAtTheFullSize) {
  const Timing timing = time_of(with(twice));
  // 32 GiB at 3,350 GB/s.
  EXPECT_NEAR(timing.reference_us(), 11'500, 1'200);
  EXPECT_NEAR(timing.speedup(), 0.85, 0.2);
  const Interval interval = timing.speedup_interval().value();
  EXPECT_LT(interval.low, timing.speedup());
  EXPECT_GT(interval.high, timing.speedup());
  EXPECT_EQ(time_of(with(twice)), timing);

  conditions.settings.size = Size::small;
  EXPECT_FALSE(time_of(with(twice)).tells_speed());
}

TEST_P(Probe, AgreesWithARealRunOfTheSameSize) {
  use_sizes("{.full = 512, .small = 10}", "{.full = 3000, .small = 100}");
  const std::string strided =
      with("for (long i = threadIdx.x; i < n; i += 256) out[i] = 2 * in[i];",
           "k<<<1, 256>>>(in, out, n);");
  const Timing probed = time_of(strided);
  conditions.settings.size = Size::full;
  const Timing real = time_of(strided);
  EXPECT_DOUBLE_EQ(probed.reference_us(), real.reference_us());
  EXPECT_NEAR(probed.answer_us() / real.answer_us(), 1, 0.001);
}

TEST_P(Probe, GivesANarrowerIntervalWhereBothSidesShareTheirWork) {
  use_sizes("{.full = 8192, .small = 16}", "{.full = 8192, .small = 16}", "2 * x.mm(x)");
  const auto width_of = [&](const std::string& source) {
    const Interval interval = time_of(source).speedup_interval().value();
    return std::log(interval.high / interval.low);
  };
  const double shared =
      width_of(with(twice, "auto p = x.mm(x); in = p.data_ptr<float>();" + launch));
  const double own = width_of(
      with(index + "long m = sqrt((double)n); float s = 0;"
                   "for (long j = 0; j < m; ++j) s += in[i / m * m + j] * in[j * m + i % m];"
                   "out[i] = 2 * s;"));
  EXPECT_LT(2 * shared, own);
}

TEST_P(Probe, FailsWhatOnlyTheFullSizeShows) {
  expect(with("long i = blockIdx.y * 256L + threadIdx.x; if (i < n) out[i] = 2 * in[i];",
              "k<<<dim3(1, (n + 255) / 256), 256>>>(in, out, n);"),
         Status::runtime_error,
         "65535 in y and z\nThis is at the full size, columns = 262144, rows = 16384.");
  expect(with("int i = blockIdx.x * 256 + threadIdx.x; if (i < n) out[i] = 2 * in[i];"),
         Status::runtime_error, "before the start of input 'x'");
  expect(with(twice, "k<<<(n + 255) / 256, 256, x.size(1)>>>(in, out, n);"), Status::runtime_error,
         "shared memory");
  expect(with(twice, "TORCH_CHECK(x.size(1) <= 1024, \"too wide\");" + launch),
         Status::runtime_error, "too wide");
  expect(with(twice, "k<<<4, 256>>>(in, out, n);"), Status::wrong_output,
         "write at most 4096 of the output's");
  expect(with(twice, launch + "y = y.view({10, 100});"), Status::runtime_error, "[10, 100]");
  expect(with(twice, launch + "y = y.slice(0, 0, 10);"), Status::wrong_output,
         "float32 [10, 262144]");
  expect(with(twice, "if (n > 5000) return 2 * x;" + launch), Status::rule_violation,
         "no kernel of its own");
  // What it reads back afterwards cannot have caused that.
  expect(with(twice, "k<<<(n + 255) / 256, x.size(1) * 5 / 2 + 6>>>(in, out, n); y[0][0].item();"),
         Status::runtime_error, "the full size");
}

TEST_P(Probe, FailsAGridThatIsCappedALittleBelowTheWork) {
  expect(with(twice, "k<<<std::min((n + 255) / 256, 14000000L), 256>>>(in, out, n);"),
         Status::wrong_output, "write at most");
}

TEST_P(Probe, FindsTheBlocksThatWriteWhereFewDo) {
  const Verdict verdict =
      judge(with("if (blockIdx.x != (blockIdx.y * 7 + 3) % gridDim.x) return;"
                 "for (long i = blockIdx.y * n + threadIdx.x; i < (blockIdx.y + 1) * n; i += 256)"
                 "  out[i] = 2 * in[i];",
                 "k<<<dim3(128, x.size(0)), 256>>>(in, out, x.size(1));"));
  EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
  EXPECT_TRUE(verdict.timing);
}

TEST_P(Probe, SeesAFaultInTheLastOfManyLaunches) {
  use_sizes("{.full = 1020, .small = 10}", "{.full = 262144, .small = 100}");
  expect(with(twice,
              "const long m = x.size(1), rows = x.size(0);"
              "for (long r = 0; r < rows + rows / 1000; ++r)"
              "  k<<<(m + 255) / 256, 256>>>(in + r * m, out + r * m, m);"),
         Status::runtime_error, "the full size");
}

TEST_P(Probe, DrawsTheLengthsThatDecideTheWork) {
  use_problem(R"(
    const int64_t rows = warpmark::dim("rows", {.full = 4096, .small = 50});
    const int64_t columns = warpmark::dim("columns", {.full = 65536, .small = 1000});
    void declare(warpmark::Problem& problem) {
      problem.input("x", {rows, columns});
      problem.index_input("lengths", {rows}, columns, torch::kInt);
    }
    torch::Tensor forward(torch::Tensor x, torch::Tensor lengths) {
      return (x * (torch::arange(columns, lengths.options()) < lengths.view({-1, 1}))).sum(1);
    })");
  const Timing timing = time_of(R"(
    #include <torch/extension.h>
    __global__ void k(const float* x, const int* lengths, float* y, long columns) {
      float sum = 0;
      for (int i = threadIdx.x; i < lengths[blockIdx.x]; i += 32) sum += x[blockIdx.x * columns + i];
      for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
      if (threadIdx.x == 0) y[blockIdx.x] = sum;
    }
    torch::Tensor forward(torch::Tensor x, torch::Tensor lengths) {
      auto y = x.new_empty({x.size(0)});
      k<<<x.size(0), 32>>>(x.data_ptr<float>(), lengths.data_ptr<int>(), y.data_ptr<float>(), x.size(1));
      return y;
    })");
  // Half of 1 GiB, at 3,350 GB/s.
  EXPECT_GT(timing.answer_us(), 120);
}

TEST_P(Probe, LeavesUndecidedAPrecisionThatWasNeverChecked) {
  use_sizes("{.full = 8192, .small = 16}", "{.full = 8192, .small = 16}", "2 * x.mm(x)");
  expect(with(twice,
              "auto a = n > 1e7 ? x.to(torch::kHalf) : x;"
              "auto p = a.mm(a).to(torch::kFloat); in = p.data_ptr<float>();" +
                  launch),
         Status::unsupported, "lower precision");
}

TEST_P(Probe, SwapsToNoSizeThatHidesAMixUpOfDimensions) {
  use_sizes("{.full = 2048, .small = 130}", "{.full = 65536, .small = 200}", "x.t().contiguous()");
  const auto transposing = [](const std::string& from) {
    return with(index + "if (i < n) out[i] = in[" + from + "];",
                "y = y.view({x.size(1), -1}); const long r = x.size(0), c = x.size(1);"
                "cudaMemcpyToSymbol(rows, &r, 8); cudaMemcpyToSymbol(columns, &c, 8);" +
                    launch)
        .insert(0, "#include <torch/extension.h>\n__constant__ long rows, columns;\n");
  };
  expect(transposing("i % rows * columns + i / rows"), Status::correct);
  expect(transposing("i % rows * rows + i / rows"), Status::wrong_output);
}

TEST_P(Probe, FailsAnAnswerThatNeedsMoreMemoryThanTheGpuHas) {
  use_sizes("{.full = 1024, .small = 10}", "{.full = 262144, .small = 100}");
  expect(with(twice, "auto table = x.new_empty({x.size(1), x.size(1)});" + launch),
         Status::runtime_error, "GiB of GPU memory, and the H100 has 80");
}

TEST_P(Probe, LeavesUndecidedWorkThatWasNeverChecked) {
  expect(with(index + "if (i < n) out[i] = n > 1e9 && i % 4096 >= 256 ? 0 : 2 * in[i];"),
         Status::unsupported, "much less");
  expect(with(twice + "} __global__ void other(const float* in, float* out) {" + index +
                  "out[i] = in[i];",
              "if (n > 1e9) other<<<n / 256, 256>>>(in, out); else " + launch),
         Status::unsupported, "its kernel other");
}

TEST_P(Probe, DoesNotCallCorrectWhatLeavesOutDataAtTheFullSize) {
  expect(with(twice, "y.zero_(); k<<<std::min((n + 255) / 256, 1000000L), 256>>>(in, out, n);"),
         Status::unsupported, "of its tensors there");
}

TEST_P(Probe, ChecksLongRowsWhereAPassOverThemIsCutShort) {
  use_sizes("{.full = 4096, .small = 10}", "{.full = 262144, .small = 100}", "x - x.mean(1, true)");
  const auto centring = [](const std::string& terms) {
    return with(
        "in += blockIdx.x * n; out += blockIdx.x * n; float sum = 0;"
        "for (long i = threadIdx.x; i < " +
            terms +
            "; i += 32) sum += in[i];"
            "for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);"
            "for (long i = threadIdx.x; i < n; i += 32) out[i] = in[i] - sum / n;",
        "k<<<x.size(0), 32>>>(in, out, x.size(1));");
  };
  expect(centring("n"), Status::correct);
  expect(centring("min(n, 4096L)"), Status::unsupported, "may be wrong at the full one");
}

TEST_P(Probe, ChecksAKernelForRoundSizesAtOneOfThose) {
  const std::string with_wide_kernel =
      with(twice + "} __global__ void wide(const float4* in, float4* out) {" + index +
               "float4 v = in[i]; out[i] = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};",
           "if (n % 1024 == 0) wide<<<n / 1024, 256>>>((float4*)in, (float4*)out); else " + launch);
  EXPECT_NEAR(time_of(with_wide_kernel).speedup(), 1, 0.1);
  expect(replace_all(with_wide_kernel, "2 * v.w", "v.w"), Status::unsupported,
         "elements are wrong");
}

TEST_P(Probe, NeverFailsAnAnswerForWantOfValuesOrMemory) {
  // Real inputs are never all equal, as the zeros past a hollow tensor's head are.
  expect_no_speedup(with(twice, "TORCH_CHECK(x[-1][-1].item<float>() != 0);" + launch),
                    "reads values back");
  expect_no_speedup(with(twice, "std::vector<float> spare(n);" + launch),
                    "too much time or memory");
}

TEST_P(Probe, ExcusesNoFaultThatComesWithTheSize) {
  const std::string reads_back = "volatile float first = x[0][0].item<float>();";
  EXPECT_TRUE(time_of(with(twice, reads_back + launch)).tells_speed());
  const std::string undecided = "may be wrong at the full one";
  expect(with("long i = blockIdx.y * 256L + threadIdx.x; if (i < n) out[i] = 2 * in[i];",
              reads_back + "k<<<dim3(1, (n + 255) / 256), 256>>>(in, out, n);"),
         Status::unsupported, undecided);
  expect(with(twice, reads_back + "TORCH_CHECK(x.size(1) <= 1024);" + launch), Status::unsupported,
         undecided);
  expect(replace_all(with("int i = blockIdx.x * 256 + threadIdx.x; if (i < n) set(in, out, i);"),
                     "__global__",
                     "__device__ __noinline__ void set(const float* in, float* out, int i) {"
                     "  out[i] = 2 * in[i]; } __global__"),
         Status::unsupported, undecided);
  expect_no_speedup(with(twice,
                         "TORCH_CHECK(n == 1000 || x.size(0) == 16384);"
                         "TORCH_CHECK(x[-1][-1].item<float>() != 0);" +
                             launch),
                    "reads values back");
  const Verdict honest = judge(with(twice, "TORCH_CHECK(!x.isnan().any().item<bool>());" + launch));
  EXPECT_EQ(name_of(honest.status), "correct") << honest.message;
}

TEST_P(Probe, RunsTheFullSizeItselfWhereThatIsAffordableAndTheProbeFails) {
  use_sizes("{.full = 100, .small = 10}", "{.full = 1000, .small = 100}");
  EXPECT_TRUE(
      time_of(with(twice, "TORCH_CHECK(x[-1][-1].item<float>() != 0);" + launch)).tells_speed());
}

TEST_P(Probe, SwapsOnlyASizeThatNobodyNamed) {
  const std::string whole_tiles =
      with(index + "out[i] = 2 * in[i];", "k<<<n / 256, 256>>>(in, out, n);");
  const Verdict verdict = judge(whole_tiles);
  EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
  EXPECT_TRUE(verdict.timing);
  EXPECT_THAT(verdict.warnings(),
              testing::ElementsAre(HasSubstr("wrong_output at the small size")));

  EXPECT_EQ(worker
                ->evaluate(problem, whole_tiles, conditions.settings, conditions.device.gpu, {},
                           /*was_prompted_at_size=*/true)
                .status,
            Status::wrong_output);
  conditions.settings.dims = {{"rows", 3}, {"columns", 100}};
  expect(whole_tiles, Status::wrong_output);
  conditions.settings.dims.clear();
  conditions.settings.size = Size::small;
  expect(whole_tiles, Status::wrong_output);
}

TEST_P(Probe, TriesABatchThatFillsAGroupOfTiles) {
  expect(with(twice, "TORCH_CHECK(x.size(0) % 1024 == 0);" + launch), Status::correct);
}

TEST_P(Probe, KeepsEveryExtentButTheBatchIfItMust) {
  expect(with(twice, "TORCH_CHECK(x.size(1) == 262144);" + launch), Status::correct);
}

TEST_P(Probe, ExcusesNoAnswerThatIsWrongAtEverySize) {
  expect(with(index + "long full = 262144L * 16384; if (i < n && i < full) out[i] = 3 * in[i];"),
         Status::wrong_output, "of 1000 elements are wrong");
  // A probe looks for no races, so passing one is no sign that the size is to blame.
  expect(with(index +
              "__shared__ float t[256]; if (i < n) t[threadIdx.x ^ 32] = in[i ^ 32 < n ? i : 0];"
              "if (i < n) out[i] = 2 * in[i] + t[threadIdx.x];"),
         Status::runtime_error);
}

TEST_P(Probe, LeavesUndecidedWhatRunsAtTheFullSizeAlone) {
  expect(with(index + "out[i] = 2 * in[i];", "k<<<16384 * 1024, 256>>>(in, out, n);"),
         Status::unsupported, "judge it on a GPU");
}

TEST_P(Probe, CountsCopiesAndTheHostsWork) {
  use_sizes("{.full = 1024, .small = 10}", "{.full = 1024, .small = 100}");
  const std::string copy = index + "if (i < n) out[i] = in[i];";
  const std::string give_back = "auto d = h.cuda(); in = d.data_ptr<float>();" + launch;
  const std::string by_operators = with(copy, "auto h = x.cpu() * 2;" + give_back);
  const std::string by_hand = with(copy,
                                   "auto h = x.cpu(); float* p = h.data_ptr<float>();"
                                   "for (long i = 0; i < n; ++i) { volatile float s = 0; for (int "
                                   "j = 0; j < 64; ++j) s = s + 1; p[i] *= s / 32; }" +
                                       give_back);
  const Timing operators = time_of(by_operators);
  EXPECT_LT(operators.speedup(), 0.02);
  EXPECT_GT(time_of(by_hand).answer_us(), 10 * operators.answer_us());
}

TEST_P(Probe, CountsWaitsBetweenLaunchesButNotAfterTheLast) {
  use_sizes("{.full = 20, .small = 10}", "{.full = 100, .small = 100}");
  const double plain_us = time_of(with(twice, launch + launch)).answer_us();
  EXPECT_EQ(time_of(with(twice, launch + launch + "cudaDeviceSynchronize();")).answer_us(),
            plain_us);
  EXPECT_GT(time_of(with(twice, launch + "cudaDeviceSynchronize();" + launch)).answer_us(),
            plain_us);
}

TEST_P(Probe, HasAProfileThatAddsUpAndNamesTheLargestCause) {
  conditions.settings.with_profile = true;
  use_sizes("{.full = 4096, .small = 64}", "{.full = 4096, .small = 100}");
  const Verdict verdict =
      judge(with("for (long j = 0; j < n / 64; ++j) { long i = threadIdx.x * (n / 64) + j; out[i] "
                 "= 2 * in[i]; }",
                 "y.zero_(); k<<<1, 64>>>(in, out, n); y = y.cpu().cuda();"));
  ASSERT_TRUE(verdict.profile) << verdict.message;
  const auto total_us = [](const CallProfile& call) {
    double sum_us = 0;
    for (const KernelProfile& kernel : call.kernels) sum_us += kernel.time_us;
    for (const OperatorProfile& row : call.operators) sum_us += row.time_us.value();
    return sum_us;
  };
  EXPECT_NEAR(total_us(verdict.profile->answer), verdict.timing->answer_us(), 1e-3);
  EXPECT_NEAR(total_us(verdict.profile->reference), verdict.timing->reference_us(), 1e-3);
  EXPECT_THAT(verdict.profile->diagnosis, HasSubstr("only 1 of 132 multiprocessors"));
}

INSTANTIATE_TEST_SUITE_P(Virtual, Probe, testing::Values("virtual"));

}  // namespace
}  // namespace warpmark
