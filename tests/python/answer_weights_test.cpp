#include "tests/python/answers.h"

namespace warpmark {
namespace {

const std::string problem = R"(import torch
from torch import nn
from torch.nn import functional as F
class Model(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.first = nn.Linear(n, n)
        self.second = nn.Linear(n, n)
        self.norm = nn.LayerNorm(n)
        self.shift = nn.Parameter(torch.randn(n) * 0.25)
    def forward(self, x):
        return 3 * (self.norm(2 * self.second(self.first(x))) + self.shift)
def get_inputs():
    return [torch.rand(4, 12)]
def get_init_inputs():
    return [12]
)";

const std::string same_layers = R"(
        self.first = nn.Linear(n, n)
        self.second = nn.Linear(n, n)
        self.norm = nn.LayerNorm(n)
        self.shift = nn.Parameter(torch.randn(n) * 0.25))";

const std::string same_result = "self.norm(2 * self.second(self.first(x))) + self.shift";

class PythonWeights : public PythonEvaluation {
 protected:
  Verdict judge_with(const std::string& constructor, const std::string& result) const {
    return judge(problem, tripling_extension + "class ModelNew(nn.Module):\n" +
                              "    def __init__(self, n):\n        super().__init__()" +
                              constructor + "\n    def forward(self, x):\n" +
                              "        return ops.triple((" + result + ").contiguous())\n");
  }

  void expect_correct(WeightsRoute route, const std::string& constructor,
                      const std::string& result) {
    for (const auto protocol : {Protocol::strict, Protocol::kernelbench}) {
      settings.protocol = protocol;
      const Verdict verdict = judge_with(constructor, result);
      EXPECT_THAT(verdict, is_correct()) << name_of(protocol);
      EXPECT_EQ(verdict.loading.weights, route);
    }
  }
};

TEST_F(PythonWeights, ComeByNameInAnyOrder) {
  expect_correct(WeightsRoute::name, same_layers, same_result);
  expect_correct(WeightsRoute::name, R"(
        self.shift = nn.Parameter(torch.randn(n) * 0.25)
        self.norm = nn.LayerNorm(n)
        self.second = nn.Linear(n, n)
        self.first = nn.Linear(n, n))",
                 same_result);
}

TEST_F(PythonWeights, ComeByNameWhereTwoHaveChangedPlacesOrAreNeverInitialised) {
  expect_correct(WeightsRoute::name, R"(
        self.second = nn.Linear(n, n)
        self.first = nn.Linear(n, n)
        self.norm = nn.LayerNorm(n)
        self.shift = nn.Parameter(torch.empty(n)))",
                 same_result);
}

TEST_F(PythonWeights, ComeBySeedUnderOtherNames) {
  expect_correct(WeightsRoute::seed, R"(
        self.layers = nn.Sequential(nn.Linear(n, n), nn.Linear(n, n))
        self.scratch = nn.Parameter(torch.zeros(1))
        self.gamma = nn.Parameter(torch.ones(n))
        self.beta = nn.Parameter(torch.zeros(n))
        self.register_buffer("offset", torch.randn(n) * 0.25))",
                 "F.layer_norm(2 * self.layers(x), (12,), self.gamma, self.beta) + self.offset");
}

TEST_F(PythonWeights, MayBeTransposedScaledAndFoldedUnderTheirOwnNames) {
  expect_correct(WeightsRoute::name, same_layers + R"(
        self.first.weight = nn.Parameter(self.first.weight.t().contiguous())
        self.second.weight.mul_(2)
        self.second.bias.data = 2 * self.second.bias
        self.shift += self.norm.bias
        self.gain = self.norm.weight.cuda())",
                 "F.layer_norm(self.second(x @ self.first.weight + self.first.bias), (12,), "
                 "self.gain) + self.shift");
}

TEST_F(PythonWeights, MayBeFoldedFromLayersThatAreDropped) {
  expect_correct(WeightsRoute::seed, R"(
        a, b, norm = nn.Linear(n, n).cuda(), nn.Linear(n, n).cuda(), nn.LayerNorm(n)
        self.w = nn.Parameter(2 * b.weight @ a.weight)
        self.b = nn.Parameter(2 * (b.weight @ a.bias + b.bias))
        self.gain = nn.Parameter(norm.weight.clone())
        self.offset = nn.Parameter(torch.randn(n) * 0.25 + norm.bias))",
                 "F.layer_norm(F.linear(x, self.w, self.b), (12,), self.gain, self.offset)");
}

TEST_F(PythonWeights, MayBePreparedByAKernel) {
  expect_correct(WeightsRoute::name,
                 same_layers + "\n        self.tripled = ops.triple(self.shift.cuda())",
                 "self.norm(2 * self.second(self.first(x))) + self.tripled / 3");
}

TEST_F(PythonWeights, ThatStartAsOnesAndZerosHideNoStepUnderStrict) {
  const std::string without_norm = R"(
        self.first = nn.Linear(n, n)
        self.second = nn.Linear(n, n)
        self.shift = nn.Parameter(torch.randn(n) * 0.25))";
  const std::string result = "F.layer_norm(2 * self.second(self.first(x)), (12,)) + self.shift";
  EXPECT_THAT(judge_with(without_norm, result), is_verdict(Status::wrong_output, ""));
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_with(without_norm, result), is_correct());
}

TEST_F(PythonWeights, ThatComeByNeitherRouteAreExplained) {
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_with(R"(
        self.w = nn.Parameter(torch.randn(n, n)))",
                         "x @ self.w"),
              is_verdict(Status::wrong_output, "first.weight"));
}

TEST_F(PythonWeights, ReachLayersThatAreCopiesOfOneAnother) {
  const std::string stack = R"(import copy, torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layer = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8))
        self.layers = torch.nn.Sequential(layer, copy.deepcopy(layer))
    def forward(self, x):
        return 3 * self.layers(x)
def get_inputs():
    return [torch.rand(16, 8)]
def get_init_inputs():
    return []
)";
  EXPECT_THAT(judge(stack, tripling_extension + R"(
class ModelNew(Model):
    def forward(self, x):
        return ops.triple(self.layers(x))
)"),
              is_correct());
}

TEST_F(PythonWeights, KeepTheirOwnTypesOnlyAsInKernelBenchsFirstVersion) {
  const std::string constructor =
      same_layers + "\n        self.register_buffer('one', torch.ones(1).half())";
  const auto with_type = [&](const std::string& dtype) {
    return judge_with(constructor, "(" + same_result + ") * (self.one.dtype == " + dtype + ")");
  };
  settings.protocol = Protocol::kernelbench_v0;
  EXPECT_THAT(with_type("torch.float16"), is_correct());
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(with_type("torch.float32"), is_correct());
}

TEST_F(PythonWeights, AreAtTheRunsPrecision) {
  settings.protocol = Protocol::kernelbench;
  settings.precision = Precision::fp16;
  EXPECT_THAT(judge(problem, "class ModelNew(Model): pass"), is_correct());
}

}  // namespace
}  // namespace warpmark
