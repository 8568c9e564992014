#include "core/text.h"
#include "tests/python/answers.h"

namespace warpmark {
namespace {

const std::string sliced_problem = R"(import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 3 * x[:, 2:]
rows = 256
columns = 1500
def get_inputs():
    return [torch.rand(rows, columns)]
def get_init_inputs():
    return []
)";

class SizeTies : public PythonEvaluation {
 protected:
  SizeTies() {
    settings.protocol = Protocol::kernelbench;
    settings.dims = {{"rows", 5}, {"columns", 12}};
  }

  static auto is_excused(const char* evidence) { return is_verdict(Status::unsupported, evidence); }
};

TEST_F(SizeTies, ExcuseAnAnswerWithTheFullSizeInIt) {
  const auto after = [&](const std::string& body) {
    return judge(sliced_problem, model_new(body));
  };
  EXPECT_THAT(after("return 3 * x.view(-1, 1500)[:, 2:]"), is_excused("1500 at answer.py:3"));
  EXPECT_THAT(after("return 3 * x.flatten()[384000 - 1]"), is_excused("384000"));
  EXPECT_THAT(after("return 3 * x[:, -1498:]"), is_excused("1498"));
  EXPECT_THAT(after("assert x.shape[0] == 256"), is_excused("256 at answer.py:3"));
  EXPECT_THAT(after("assert x.size(0) % 64 == 0"), is_excused("a multiple of 64"));
  EXPECT_THAT(judge(sliced_problem, "rows = 256\n" + model_new("return x.view(rows, -1)")),
              is_excused("--size full"));
}

TEST_F(SizeTies, IncludeTheExtentsOfIntermediateResults) {
  const std::string pooling = replace_all(sliced_problem, "3 * x[:, 2:]",
                                          "torch.avg_pool1d(x, 7).relu().softmax(1).amax(1)");
  EXPECT_THAT(judge(pooling, model_new("return x.view(-1, 214)")), is_excused("214 at"));
}

TEST_F(SizeTies, IncludeASizeThatTheReducedOnesMultiplyToAndOneThatIsUsedTwice) {
  settings.dims = {{"rows", 16}, {"columns", 16}};
  EXPECT_THAT(judge(sliced_problem, model_new("count = 256\n        return x.view(count, -1)")),
              is_excused("256 at"));
  EXPECT_THAT(judge(sliced_problem, model_new("x = x * 256\n        return x / 256")),
              is_excused("256 at"));
}

TEST_F(SizeTies, IncludeTheSizeOfAGroup) {
  const std::string grouped = R"(import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.view(groups, -1).sum(1)
channels = 512
groups = 32
def get_inputs():
    return [torch.rand(channels)]
def get_init_inputs():
    return []
)";
  settings.dims = {{"channels", 12}, {"groups", 4}};
  EXPECT_THAT(judge(grouped, model_new("return sum(x[i::16] for i in range(16))")),
              is_excused("16 at"));
}

TEST_F(SizeTies, AreFoundInCuda) {
  const std::string tied = replace_all(tripling_extension, "x.numel()", "x.size(0) * 1498");
  EXPECT_THAT(judge(sliced_problem, tied + model_new("return ops.triple(x[:, 2:].contiguous())")),
              is_excused("1498 at answer.py:8"));
}

TEST_F(SizeTies, AreNotBlockSizesCommentsOrCopiedConstants) {
  EXPECT_THAT(judge(sliced_problem,
                    tripling_extension + R"(
BLOCK_SIZE = 256  # for 1500 columns
rows, columns = 256, 1500
def get_inputs():
    return [torch.rand(256, 1500)]
)" +
                        model_new("'''Takes 256 x 1500.'''\n"
                                  "        return ops.triple(x[:BLOCK_SIZE, :-2].contiguous())")),
              is_verdict(Status::wrong_output, ""));
}

TEST_F(SizeTies, ExcuseNoOtherMistakeAndChangeNoCorrectVerdict) {
  EXPECT_THAT(judge(sliced_problem, model_new("return nowhere.view(-1, 1500)")),
              is_verdict(Status::runtime_error, "NameError"));
  EXPECT_THAT(judge(sliced_problem, model_new("return 3 * x[:, 2:1500]")), is_correct());
}

TEST_F(SizeTies, AreNoExcuseAtTheFullSizeOrForAModelThatSawThisOne) {
  const std::string answer = model_new("return 2 * x[:, 2:1500]");
  EXPECT_THAT(judge(sliced_problem, answer), is_excused("wrong_output"));
  EXPECT_THAT(worker.evaluate(problem_from(sliced_problem), answer, settings,
                              load_gpu_spec(settings.gpu), {}, /*was_prompted_at_size=*/true),
              is_verdict(Status::wrong_output, ""));
  settings.dims.clear();
  settings.size = Size::full;
  EXPECT_THAT(judge(sliced_problem, answer), is_verdict(Status::wrong_output, ""));
}

}  // namespace
}  // namespace warpmark
