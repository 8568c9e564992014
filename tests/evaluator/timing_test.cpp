#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using Timed = Evaluation;

TEST_P(Timed, SamplesArePairedAndLabelledWithTheirSource) {
  const Verdict verdict = judge(answer(twice_kernel, launch_twice));
  ASSERT_TRUE(verdict.timing) << verdict.message;
  EXPECT_EQ(name_of(verdict.timing->source), is_virtual() ? "estimate" : "cupti");
  EXPECT_THAT(verdict.timing->answer_samples_us,
              testing::SizeIs(testing::Ge(is_virtual() ? 1 : 6)));
  EXPECT_EQ(verdict.timing->speedup_interval().has_value(), !is_virtual());
  EXPECT_EQ(verdict.timing->reference_samples_us.size(), verdict.timing->answer_samples_us.size());
}

// Five untimed calls take all but a little of the time, and the timed ones come on top.
TEST_P(Timed, AnAnswerThatPassesItsChecksInTimeIsNotCutOffWhileTimed) {
  // A card has 14 timed calls, and other tests wait for it.
  const int call_ms = is_virtual() ? 2000 : 500;
  conditions.settings.timeout_s = 5.95 * call_ms / 1000;
  expect(answer(std::string("#include <unistd.h>\n") + twice_kernel,
                "usleep(" + std::to_string(1000 * call_ms) + ");" + launch_twice),
         Status::correct);
}

TEST_P(Timed, WithAnAllocatorThatKeepsLargeBlocksWhole) {
  // Without it, the largest problems run out of memory through fragments.
  const std::string check =
      R"(TORCH_CHECK(std::string(getenv("PYTORCH_CUDA_ALLOC_CONF")) == "max_split_size_mb:256");)";
  const Verdict verdict = judge(answer(twice_kernel, check + launch_twice));
  EXPECT_EQ(name_of(verdict.status), "correct") << verdict.message;
  EXPECT_EQ(verdict.card_use.has_value(), !is_virtual());
}

WARPMARK_ON_BOTH_DEVICES(Timed);

using Estimated = Evaluation;

TEST_P(Estimated, TimeCountsBothKernelsAndOperators) {
  const auto time_us = [&](const std::string& body) {
    return judge(answer(twice_kernel, body)).timing.value().answer_us();
  };
  const double once_us = time_us(launch_twice);
  EXPECT_GE(time_us(launch_twice + launch_twice), 2 * once_us);
  EXPECT_GT(time_us(launch_twice + "y.mul_(1);"), once_us);
  EXPECT_GT(time_us("twice<<<1, 1>>>(in, out, n);"), 2 * once_us);
}

TEST_P(Estimated, VerdictsRepeatWithTheSeed) {
  const std::string wrong = answer(twice_kernel, launch_twice + "y.add_(1);");
  const Verdict first = judge(wrong);
  EXPECT_EQ(judge(wrong), first);
  conditions.settings.seed = 2;
  EXPECT_NE(judge(wrong).message, first.message);
}

INSTANTIATE_TEST_SUITE_P(Virtual, Estimated, testing::Values("virtual"));

}  // namespace
}  // namespace warpmark
