#include "tests/python/problems.h"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using PythonProblemSizes = PythonProblems;

TEST_F(PythonProblemSizes, DescribesTerabytesWithoutAllocatingThem) {
  const ProblemText huge{
      .constants = "n = 1 << 20",
      .init = "self.fc = nn.Linear(n, n); self.rate = torch.linspace(0, 1, 3)[1].item()",
      .forward = "return self.fc(x) * self.rate + torch.ones(n, n, device='cuda')",
      .inputs = "torch.randn(n, n).cuda()"};
  const ProblemDescription problem = describe(huge);
  const std::vector<std::int64_t> square{1 << 20, 1 << 20};
  EXPECT_THAT(problem.inputs, ElementsAre(TensorDescription{"x", square, "float32"}));
  EXPECT_EQ(problem.weights.at(0), (TensorDescription{"fc.weight", square, "float32"}));
  EXPECT_EQ(problem.outputs.at(0).shape, square);
  EXPECT_EQ(problem.source, file_of(huge).source);
  EXPECT_THAT([&] { try_problem(huge); }, is_refused_with("--dim (it has n=1048576)"));
  settings.dims = {{"n", 8}};
  EXPECT_NO_THROW(try_problem(huge));
}

TEST_F(PythonProblemSizes, DimRewritesEveryKindOfConstant) {
  settings.dims = {{"a", 3}, {"c", 5}, {"e", 7}, {"g", 2}, {"shape.1", 6}, {"get_inputs.7", 9}};
  const ProblemDescription problem =
      describe({.constants = "a, b = 10, 1  # é\n"
                             "c = d = 4\n"
                             "e: int = (100 *\n 2)\n"
                             "shape = (1, 50)\n"
                             "f, g = shape\n"
                             "twice = 2 * a",
                .inputs = "torch.rand(twice, b, c, d, e, g, *shape, 11)"});
  EXPECT_THAT(problem.inputs.at(0).shape, ElementsAre(6, 1, 5, 4, 7, 2, 1, 6, 9));
  EXPECT_EQ(problem.dims.at("twice"), 6);
  EXPECT_THAT(problem.source, HasSubstr("a, b = 3, 1  # é\nc = d = 4; c = 5\ne: int = ((7\n))\n"));
}

TEST_F(PythonProblemSizes, ABuiltInProblemIsKnownByItsContent) {
  ProblemText text{.constants = "batch_size, in_features, out_features = 16384, 4096, 4096",
                   .init = "self.matmul = nn.Linear(in_features, out_features)",
                   .forward = "y = self.matmul(x); return y * 0.5 + y",
                   .inputs = "torch.rand(batch_size, in_features)"};
  settings.size = Size::probed;
  const ProblemDescription small = describe(text);
  EXPECT_EQ(small.twin, "2/40");
  EXPECT_THAT(small.inputs.at(0).shape, ElementsAre(32, 512));
  EXPECT_THAT(small.full->weights.at(0).shape, ElementsAre(4096, 4096));

  settings.dims = {{"batch_size", 5}};
  EXPECT_THAT(describe(text).inputs.at(0).shape, ElementsAre(5, 512));
  settings.size = Size::full;
  EXPECT_THAT(describe(text).inputs.at(0).shape, ElementsAre(5, 4096));
}

TEST_F(PythonProblemSizes, AnotherVersionShrinksButDoesNotGrow) {
  const ProblemDescription problem = describe({.constants = "batch_size = 4; widths = [3000, 700]",
                                               .init = "self.matmul = nn.Linear(*widths)",
                                               .forward = "y = self.matmul(x); return y * 0.5 + y",
                                               .inputs = "torch.rand(batch_size, widths[0])",
                                               .built_in_id = "2/40"});
  EXPECT_THAT(problem.inputs.at(0).shape, ElementsAre(4, 512));
  EXPECT_THAT(problem.outputs.at(0).shape, ElementsAre(4, 512));
}

TEST_F(PythonProblemSizes, FindsSizesWrittenInGetInputs) {
  const ProblemDescription problem = describe(
      {.forward = "return x.cumsum(1)", .inputs = "torch.rand(9000, 7000)", .built_in_id = "1/89"});
  EXPECT_EQ(problem.inputs.at(0).shape,
            worker.describe(Catalog::built_in().find("1/89"), settings).inputs.at(0).shape);
}

TEST_F(PythonProblemSizes, ANamedTwinMayBeWrittenInAnotherWay) {
  EXPECT_EQ(describe({.constants = "M = N = 4096",
                      .parameters = "d, m",
                      .forward = "return d.diag_embed().mm(m)",
                      .inputs = "torch.randn(N), torch.randn(N, M)",
                      .built_in_id = "1/12"})
                .twin,
            "1/12");
  EXPECT_EQ(describe({.init = "self.gru = nn.GRU(128, 256, 2)",
                      .forward = "return self.gru(x)[0]",
                      .inputs = "torch.randn(20, 10, 128)",
                      .built_in_id = "3/39"})
                .twin,
            "3/39");
}

TEST_F(PythonProblemSizes, ANumberAloneMakesNoTwin) {
  const std::string constants = "batch_size, dim = 4096, 100000";
  for (const ProblemText& other :
       {ProblemText{.forward = "return x.sort().values", .inputs = "torch.rand(batch_size, dim)"},
        ProblemText{.forward = "return x.relu()", .inputs = "torch.rand(batch_size, dim, 2)"}}) {
    ProblemText text = other;
    text.constants = constants;
    text.built_in_id = "1/19";
    settings.size = Size::probed;
    const ProblemDescription problem = describe(text);
    EXPECT_THAT(problem.twin, IsEmpty());
    EXPECT_EQ(problem.dims, problem.full->dims);
  }
}

TEST_F(PythonProblemSizes, InfersShapesThatOnlyPythonKnows) {
  const ProblemDescription problem = describe(
      {.forward = "return torch.fft.rfft(x).real.logcumsumexp(0)", .inputs = "torch.rand(4, 8)"});
  EXPECT_EQ(problem.why_no_outputs, "");
  EXPECT_THAT(problem.outputs.at(0).shape, ElementsAre(4, 5));
}

}  // namespace
}  // namespace warpmark
