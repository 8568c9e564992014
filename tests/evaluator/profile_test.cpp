#include "core/verdict/profile.h"

#include "core/support/json.h"
#include "harness/output/verdict_text.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Profiled : public Evaluation {
 protected:
  void SetUp() override {
    Evaluation::SetUp();
    conditions.settings.dims = {{"rows", 2048}};
    conditions.settings.with_profile = true;
  }

  static const KernelProfile& named(const std::string& name, const CallProfile& call) {
    const auto kernel = std::ranges::find(call.kernels, name, &KernelProfile::name);
    if (kernel == call.kernels.end())
      throw std::runtime_error("no kernel " + name + " in " + Json(call).dump());
    return *kernel;
  }

  // Each has one flaw, on lines 4, 8 and 12. They double 204,800 elements in the end.
  static constexpr const char* flawed_kernels =
      R"(__global__ void strided(const float* in, float* out) {
      const int i = threadIdx.x * 800 + blockIdx.x;
      out[i] = in[i];
    }
    __global__ void conflicting(float* out) {
      __shared__ volatile float staged[256 * 32];
      staged[threadIdx.x * 32] = out[blockIdx.x * 256 + threadIdx.x];
      out[blockIdx.x * 256 + threadIdx.x] = 2 * staged[threadIdx.x * 32];
    }
    __global__ void diverging(volatile float* out) {
      if (threadIdx.x % 32 == 0) for (int k = 0; k < 32; ++k) __nanosleep(0);
    })";
  static constexpr std::uint64_t elements = 204'800;
};

TEST_P(Profiled, ShowsEachKernelsFlawBesideTheReference) {
  const Verdict verdict = judge(answer(flawed_kernels, R"(
      strided<<<800, 256>>>(in, out);
      conflicting<<<800, 256>>>(out);
      diverging<<<800, 256>>>(out);
      diverging<<<800, 256>>>(out);
      y.mul_(1);)"));
  ASSERT_TRUE(verdict.profile) << verdict.message;
  const Profile& profile = *verdict.profile;
  const std::string text = format_verdict(verdict, conditions.device.gpu.name, conditions.settings);
  if (!is_virtual()) std::cout << text;
  SCOPED_TRACE(text);
  EXPECT_THAT(text,
              AllOf(HasSubstr("diagnosis: memory-bound at "), HasSubstr("roofline: at least"),
                    HasSubstr("diverging x2: "), HasSubstr("grid (800,1,1), block (256,1,1)")));
  EXPECT_EQ(profile.roofline.bytes, 8 * elements);
  ASSERT_EQ(profile.reference.operators.size(), 1U);
  EXPECT_EQ(profile.reference.operators[0].name, "aten::mul");
  EXPECT_EQ(profile.reference.operators[0].bytes, 8 * elements);
  EXPECT_EQ(profile.answer.operators.at(0).name, "aten::mul_");
  // A GPU shows LibTorch's kernels too.
  EXPECT_EQ(profile.reference.kernels.size(), is_virtual() ? 0U : 1U);
  EXPECT_EQ(std::ranges::count(profile.answer.kernels, true, &KernelProfile::is_own), 3);

  const KernelProfile& strided = named("strided", profile.answer);
  const KernelProfile& conflicting = named("conflicting", profile.answer);
  const KernelProfile& diverging = named("diverging", profile.answer);
  EXPECT_GT(strided.registers, 0U);
  EXPECT_GT(strided.time_us, 0);
  EXPECT_EQ(strided.occupancy, 1);
  EXPECT_EQ(conflicting.shared_bytes, 32U << 10);
  EXPECT_EQ(conflicting.occupancy_limit, "shared_memory");
  if (profile.counter_source == CounterSource::none) {
    ASSERT_FALSE(is_virtual());
    EXPECT_THAT(profile.notes, testing::ElementsAre(HasSubstr("there are no hardware counters: ")));
    GTEST_SKIP() << "this GPU gives no hardware counters; the rest was checked";
  }
  EXPECT_EQ(strided.counters->global_requested_bytes, 8 * elements);
  EXPECT_EQ(strided.counters->global_sectors, 2 * elements);
  EXPECT_EQ(strided.counters->excess_sectors, 2 * elements * 7 / 8);
  EXPECT_NEAR(conflicting.counters->conflict_wavefronts / (2.0 * elements / 32 * 31), 1, 0.05);
  EXPECT_EQ(conflicting.flops, elements);
  EXPECT_THAT(strided.diagnosis, HasSubstr(is_virtual() ? "line 4 is uncoalesced" : "uncoalesced"));
  EXPECT_THAT(conflicting.diagnosis,
              HasSubstr(is_virtual() ? "line 8 has bank conflicts" : "bank conflicts"));
  EXPECT_THAT(diverging.diagnosis, HasSubstr(is_virtual() ? "line 12 diverges" : "diverge"));
}

TEST_P(Profiled, AnAnswerThatFailsOnlyThenLosesOnlyItsProfile) {
  conditions.settings.protocol = Protocol::kernelbench;
  // LibTorch's observer is on throughout on the virtual device, whose sixth call is the last.
  const std::string is_profiling =
      is_virtual() ? "++calls > 6" : "++calls > 6 && at::hasCallbacks()";
  const std::string source =
      answer(std::string("#include <ATen/record_function.h>\n") + twice_kernel,
             "static int calls = 0; if (" + is_profiling + ") abort();" + launch_twice);
  const Verdict verdict = judge(source);
  ASSERT_TRUE(verdict.profile) << verdict.message;
  EXPECT_EQ(name_of(verdict.status), "correct");
  EXPECT_THAT(verdict.profile->notes, testing::ElementsAre(HasSubstr("the answer has no profile")));
  conditions.settings.with_profile = false;
  const Verdict plain = judge(source);
  EXPECT_FALSE(plain.profile);
  if (is_virtual()) {
    EXPECT_EQ(plain.timing, verdict.timing);
  }
}

WARPMARK_ON_BOTH_DEVICES(Profiled);

using Remarked = Evaluation;

TEST_P(Remarked, AVerdictHasWhatOneCallPrintedAndEachWarningOnce) {
  const Verdict verdict = judge(answer(twice_kernel + std::string(R"(
      __device__ int flag;
      __global__ void talk(int n) { flag = 1; if (blockIdx.x == 0) printf("kernel %d\n", n); })"),
                                       launch_twice + "talk<<<2, 1>>>(n);"));
  EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
  EXPECT_EQ(verdict.printed, "kernel 1000\n");
  EXPECT_THAT(format_verdict(verdict, "", conditions.settings),
              HasSubstr("it printed:\n  kernel 1000\n"));
  if (!is_virtual()) return;
  EXPECT_THAT(verdict.warnings(), testing::ElementsAre(HasSubstr("answer.cu:5")));
  EXPECT_THAT(format_verdict(verdict, "", conditions.settings),
              HasSubstr("\nwarning: answer.cu:5"));
}

WARPMARK_ON_BOTH_DEVICES(Remarked);

}  // namespace
}  // namespace warpmark
