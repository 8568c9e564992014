// What a wrong answer is told.

#include "core/problem/safetensors.h"
#include "core/support/json.h"
#include "tests/evaluator/evaluation.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Mismatch : public Evaluation {
 protected:
  static std::string doing(const std::string& statement) {
    return answer(
        "__global__ void twice(const float* in, float* out, int n) {"
        " for (int i = threadIdx.x; i < n; i += blockDim.x) { " +
            statement + " } }",
        launch_twice);
  }
};

TEST_P(Mismatch, NamesWhatTheWrongElementsHaveInCommon) {
  EXPECT_THAT(judge(doing("if (i < 800) out[i] = 2 * in[i];")).message,
              AllOf(HasSubstr("200 of 1000 elements"), HasSubstr("they were never written"),
                    HasSubstr("only in the last 2 of the 10 along dimension 0"),
                    Not(HasSubstr("dimension 1"))));
  EXPECT_THAT(judge(doing("out[i] = 2 * fabsf(in[i]);")).message,
              AllOf(HasSubstr("only where x is negative"), Not(HasSubstr("along"))));
  EXPECT_THAT(judge(doing("out[i] = i % 100 == 32 ? 0 : 2 * in[i];")).message,
              HasSubstr("they are all 0; only at 32 along dimension 1"));
  EXPECT_THAT(judge(doing("out[i] = 3 * in[i];")).message,
              AllOf(HasSubstr("elements are wrong"), Not(HasSubstr("only"))));
}

TEST_P(Mismatch, IsSavedWithTensorsThatReproduceIt) {
  const TemporaryFolder folder;
  const auto saving = [&](const std::string& statement) {
    worker->evaluate(problem, doing(statement), conditions.settings, conditions.device.gpu,
                     folder.path());
  };
  saving("out[i] = 2 * in[i];");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

  saving("out[i] = in[i];");
  const auto inputs = read_safetensors(folder.path() / "inputs.safetensors");
  const auto outputs = read_safetensors(folder.path() / "outputs.safetensors");
  EXPECT_EQ(outputs.at(0).description, (TensorDescription{"actual", {10, 100}, "float32"}));
  EXPECT_EQ(outputs.at(0).bytes, inputs.at(0).bytes);

  Settings exact = conditions.settings;
  exact.precision = Precision::fp64;
  worker->run_reference(problem, exact, conditions.device.gpu, folder.path() / "inputs.safetensors",
                        folder.path() / "again.safetensors");
  EXPECT_EQ(read_safetensors(folder.path() / "again.safetensors").at(0).bytes, outputs.at(1).bytes);
}

TEST_P(Mismatch, ThatCannotBeSavedKeepsItsVerdict) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder.path() / "inputs.safetensors");
  const Verdict verdict = worker->evaluate(problem, doing("out[i] = in[i];"), conditions.settings,
                                           conditions.device.gpu, folder.path());
  EXPECT_EQ(verdict.status, Status::wrong_output);
  EXPECT_THAT(verdict.message, HasSubstr("not saved: cannot write"));
}

WARPMARK_ON_BOTH_DEVICES(Mismatch);

}  // namespace
}  // namespace warpmark
