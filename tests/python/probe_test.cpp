#include "core/support/text.h"
#include "tests/python/answers.h"

namespace warpmark {
namespace {

// KernelBench's 2/40 in outline, which has a small size through its twin. Its weight has 1 GiB.
const std::string linear_problem = R"(import torch
class Model(torch.nn.Module):
    def __init__(self, in_features, out_features):
        super().__init__()
        self.matmul = torch.nn.Linear(in_features, out_features)
    def forward(self, x):
        y = self.matmul(x)
        return y * 2 + y.clone()
batch_size = 16384
in_features = 16384
out_features = 16384
def get_inputs():
    return [torch.rand(batch_size, in_features)]
def get_init_inputs():
    return [in_features, out_features]
)";

class PythonProbe : public PythonEvaluation {
 protected:
  PythonProbe() { settings.size = Size::probed; }

  Verdict judge_forward(const std::string& body, const std::string& constants = "") const {
    ProblemFile problem = problem_from(linear_problem);
    problem.id = "2/40";
    return worker.evaluate(problem,
                           tripling_extension + constants +
                               "\nclass ModelNew(Model):\n    def forward(self, x):\n        " +
                               body + "\n",
                           settings, load_gpu_spec(settings.gpu));
  }
};

TEST_F(PythonProbe, BuildsAndTimesAModelThatWouldNotFit) {
  const Verdict verdict = judge_forward("return ops.triple(self.matmul(x))");
  ASSERT_TRUE(verdict.timing) << verdict.message;
  // 8.8 TFLOP at no more than 67 a second.
  EXPECT_GT(verdict.timing->reference_us(), 130'000);
  EXPECT_NEAR(verdict.timing->speedup(), 1.02, 0.02);
}

TEST_F(PythonProbe, FollowsOperatorsThatTheMetaDeviceLacksInCpp) {
  const Verdict verdict = judge_forward(
      "torch.var_mean(x, 1); x.std(); (1 - x).relu_().sgn(); x[0].dot(x[1]); x.prod()\n"
      "        torch.nn.functional.unfold(x[None, None], 3, stride=3); torch.add(x, x, "
      "out=x.new_empty(0))\n"
      "        return ops.triple(self.matmul(x))");
  EXPECT_TRUE(verdict.timing) << verdict.message;
}

TEST_F(PythonProbe, DecidesByRunningWhateverTheNamesAndNumbers) {
  EXPECT_THAT(
      judge_forward("assert x.size(0) % 256 == 0\n        return ops.triple(self.matmul(x))"),
      is_correct());
  EXPECT_THAT(judge_forward("return ops.triple(self.matmul(x.view(16384, 16384)))"),
              is_verdict(Status::unsupported, "judge it on a GPU"));
  EXPECT_THAT(judge_forward("return ops.triple(self.matmul(x))", "assert in_features == 16384"),
              is_verdict(Status::unsupported, "judge it on a GPU"));
  EXPECT_THAT(judge_forward("rows = 16384\n        return ops.triple(self.matmul(x)) + rows"),
              is_verdict(Status::wrong_output, ""));
  EXPECT_THAT(judge_forward("return nowhere.view(16384, -1)"),
              is_verdict(Status::runtime_error, "NameError"));
  EXPECT_THAT(judge_forward("assert x.size(0) < 5000\n        return ops.triple(self.matmul(x))"),
              is_verdict(Status::runtime_error, "the full size"));
}

TEST_F(PythonProbe, GivesNoSpeedupWhereTheHostRunsOutOfMemory) {
  const Verdict verdict =
      judge_forward("bytearray(4 * x.numel())\n        return ops.triple(self.matmul(x))");
  EXPECT_THAT(verdict, is_verdict(Status::correct, "no speedup"));
}

TEST_F(PythonProbe, GivesForwardItsPlainNumbers) {
  const std::string problem = replace_all(
      replace_all(tripling_problem, "self, x", "self, x, count"), "columns)]", "columns), 7]");
  const std::string answer = replace_all(
      model_new("assert count == 7\n        return ops.triple(x)"), "self, x", "self, x, count");
  EXPECT_THAT(judge(problem, tripling_extension + answer), is_correct());
}

}  // namespace
}  // namespace warpmark
