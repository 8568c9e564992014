// A problem keeps its own strides, types, arguments and results.

#include <fmt/format.h>

#include "core/support/errors.h"
#include "tests/python/answers.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct Form {
  std::string inputs = "torch.randn(6, 50)";
  std::string parameters = "x";
  std::string forward = "return 3 * x";
  std::string head;
  std::string init = "pass";
};

class ProblemForm : public PythonAnswer {
 protected:
  static std::string constructor_of(const Form& form) {
    return fmt::format("    def __init__(self):\n        super().__init__()\n        {}\n",
                       form.init);
  }

  static std::string text_of(const Form& form) {
    return fmt::format(
        "import torch\n{}\nclass Model(torch.nn.Module):\n{}    def forward(self, {}):\n        "
        "{}\n"
        "def get_inputs():\n    return [{}]\ndef get_init_inputs():\n    return []\n",
        form.head, constructor_of(form), form.parameters, form.forward, form.inputs);
  }

  // In `body`, `triple` takes a contiguous tensor of float32.
  Verdict judge_with(const Form& form, const std::string& body) const {
    return judge(text_of(form),
                 fmt::format("{}triple = ops.triple\nclass ModelNew(torch.nn.Module):\n{}"
                             "    def forward(self, {}):\n        {}\n",
                             tripling_extension, constructor_of(form), form.parameters, body));
  }

  static auto is_wrong(const std::string& text = "") {
    return is_verdict(Status::wrong_output, text);
  }
};

TEST_F(ProblemForm, StridesReachTheAnswer) {
  const Form transposed{.inputs = "torch.randn(50, 6).t()"};
  EXPECT_THAT(judge_with(transposed, "assert x.stride() == (1, 6); return triple(x.t()).t()"),
              is_correct());
  EXPECT_THAT(judge_with(transposed, "return triple(x.as_strided((6, 50), (50, 1)))"), is_wrong());
  for (const auto& [inputs, strides] :
       {std::pair("torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)",
                  "(60, 1, 15, 3)"),
        std::pair("torch.randn(6, 100)[:, ::2]", "(100, 2)"),
        std::pair("torch.randn(50).expand(6, 50)", "(0, 1)")}) {
    EXPECT_THAT(
        judge_with({.inputs = inputs},
                   fmt::format("assert x.stride() == {}; return triple(x.contiguous())", strides)),
        is_correct())
        << inputs;
  }
}

TEST_F(ProblemForm, OnlyKernelBenchsProtocolConvertsEveryFloatingType) {
  const Form mixed{.inputs =
                       "torch.randn(300), torch.randn(300).bfloat16(), torch.randn(300).double(), "
                       "torch.randn(300).to(torch.float8_e4m3fn)",
                   .parameters = "x, b, d, q",
                   .forward = "return 3 * x + b.float() + d.float() + q.float()"};
  const auto expecting = [](const std::string& sizes) {
    return "assert [t.itemsize for t in (x, b, d, q)] == " + sizes +
           "; return triple(x) + b.float() + d.float() + q.float()";
  };
  EXPECT_THAT(judge_with(mixed, expecting("[4, 2, 8, 1]")), is_correct());
  settings.protocol = Protocol::kernelbench_v0;
  EXPECT_THAT(judge_with(mixed, expecting("[4, 2, 8, 1]")), is_correct());
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_with(mixed, expecting("[4, 4, 4, 4]")), is_correct());
}

TEST_F(ProblemForm, BothPartsOfAComplexResultCount) {
  const Form complex{.inputs = "torch.randn(300, dtype=torch.complex64)"};
  const std::string body = "return torch.view_as_complex(triple(torch.view_as_real(x)))";
  for (const Protocol protocol : {Protocol::strict, Protocol::kernelbench}) {
    settings.protocol = protocol;
    EXPECT_THAT(judge_with(complex, body), is_correct());
    EXPECT_THAT(judge_with(complex, body + ".conj()"), is_wrong());
  }
}

TEST_F(ProblemForm, OutputsGoByKey) {
  const Form keyed{.forward = "return {'thrice': 3 * x, 'once': x + 0}"};
  EXPECT_THAT(judge_with(keyed, "return {'once': x + 0, 'thrice': triple(x)}"), is_correct());
  EXPECT_THAT(judge_with(keyed, "return {'once': triple(x), 'thrice': x + 0}"), is_wrong());
  EXPECT_THAT(judge_with(keyed, "return {'other': triple(x), 'once': x + 0}"),
              is_verdict(Status::runtime_error, "the key 'other'"));
}

TEST_F(ProblemForm, InfinitiesMustBeInTheirPlaces) {
  const Form masked{.forward = "return (3 * x).masked_fill(x < 0.5, -torch.inf)"};
  for (const Protocol protocol : {Protocol::strict, Protocol::kernelbench}) {
    settings.protocol = protocol;
    EXPECT_THAT(judge_with(masked, "return triple(x).masked_fill(x < 0.5, -torch.inf)"),
                is_correct());
    EXPECT_THAT(judge_with(masked, "return triple(x).masked_fill(x < 0.5, -1e30)"),
                is_wrong("infinite"));
    EXPECT_THAT(judge_with(masked, "return triple(x).masked_fill(x < 1, -torch.inf)"), is_wrong());
  }
}

TEST_F(ProblemForm, NumbersAndLengthsMayDependOnTheData) {
  const Form picked{.forward = "y = 3 * x[x > 0]; return y, y.numel(), y.sum().item()"};
  const std::string start = "y = triple(x)[x > 0]; ";
  EXPECT_THAT(judge_with(picked, start + "return y, len(y), y.sum().item()"), is_correct());
  EXPECT_THAT(judge_with(picked, start + "return y, len(y) + 1, y.sum().item()"),
              is_wrong("in output 1"));
  EXPECT_THAT(judge_with(picked, start + "return y[1:], len(y), y.sum().item()"),
              is_wrong("returned"));
}

TEST_F(ProblemForm, ArgumentsMayBeClassesOfTheFile) {
  const Form configured{
      .inputs =
          "Config(2, Mode.FAST, torch.randn(6, 50, device='cuda', "
          "generator=torch.Generator('cuda').manual_seed(torch.initial_seed()))), Pair(1, 2)",
      .parameters = "c, p",
      .forward = "return 3 * c.x.view(c.rows, -1) + p.b",
      .head =
          "import collections, dataclasses, enum\nMode = enum.Enum('Mode', 'FAST')\n"
          "Pair = collections.namedtuple('Pair', 'a b')\n"
          "@dataclasses.dataclass(frozen=True)\nclass Config:\n    rows: int\n    mode: Mode\n"
          "    x: torch.Tensor"};
  EXPECT_THAT(judge_with(configured,
                         "assert c.mode is Mode.FAST; return triple(c.x).view(c.rows, -1) + p.b"),
              is_correct());
}

TEST_F(ProblemForm, WhatTheReferenceWritesInPlaceIsAnOutput) {
  const Form cached{.inputs = "torch.randn(6, 50), torch.randn(4, 6, 50)",
                    .parameters = "x, cache",
                    .forward = "cache[1] = x; return 3 * x"};
  EXPECT_THAT(judge_with(cached, "cache[1] = x; return triple(x)"), is_correct());
  EXPECT_THAT(judge_with(cached, "return triple(x)"), is_wrong("in cache after the call"));
  EXPECT_THAT(judge_with(cached, "cache[1:3] = x; return triple(x)"), is_wrong("in cache after"));
}

TEST_F(ProblemForm, WhatIsWrittenBeforeABranchOnDataIsAnOutput) {
  const Form cached{.inputs = "torch.randn(6, 50), torch.randn(4, 6, 50)",
                    .parameters = "x, cache",
                    .forward = "cache[1] = x; return 3 * x if x.abs().sum().item() >= 0 else x"};
  EXPECT_THAT(judge_with(cached, "cache[1] = x; return triple(x)"), is_correct());
  EXPECT_THAT(judge_with(cached, "return triple(x)"), is_wrong());
}

TEST_F(ProblemForm, WhatTheReferenceWritesToItsOwnTensorsIsAnOutput) {
  const std::string buffer = "self.register_buffer('kv', torch.zeros(4, 6, 50))";
  for (const std::string& init :
       {buffer, std::string("self.kv = torch.zeros(4, 6, 50)"),
        std::string("self.register_buffer('kv', torch.zeros(4, 6, 50), persistent=False)")}) {
    const Form cached{.forward = "self.kv[1] = x; return 3 * x", .init = init};
    EXPECT_THAT(judge_with(cached, "self.kv[1] = x; return triple(x)"), is_correct()) << init;
    EXPECT_THAT(judge_with(cached, "return triple(x)"), is_wrong("in self.kv after")) << init;
  }
  const Form averaged{.forward = "self.kv = 0.5 * self.kv + x; return 3 * x", .init = buffer};
  EXPECT_THAT(judge_with(averaged, "self.kv.mul_(0.5).add_(x); return triple(x)"), is_correct());
  EXPECT_THAT(judge_with(averaged, "self.kv[0] = x; return triple(x)"), is_wrong("in self.kv"));
  EXPECT_THAT(judge_with(averaged, "self.kv = None; return triple(x)"),
              is_wrong("no tensor self.kv"));

  const Form memo{.forward = "self.last = x + 1; return 3 * x",
                  .init = "self.last = torch.ones(1)"};
  EXPECT_THAT(judge_with(memo, "return triple(x)"), is_correct());
  const Form scratch{.forward = "torch.mul(x, 1.5, out=self.t); return 2 * self.t",
                     .init = "self.t = torch.ones(6, 50)"};
  EXPECT_THAT(judge_with(scratch, "return triple(x)"), is_correct());
}

TEST_F(ProblemForm, StateIsFoundHoweverItIsKept) {
  const std::string zeros = "self.register_buffer('kv', torch.zeros(4, 6, 50)); ";
  for (const auto& [init, update] : std::vector<std::pair<std::string, std::string>>{
           {"self.kv = torch.empty(4, 6, 50)", "self.kv[1] = x"},
           {"self.register_buffer('kv', torch.empty(4, 6, 50))", "self.kv[1] = x"},
           {zeros, "self.kv.data[1] = x"},
           {zeros + "self.register_buffer('same', self.kv)", "self.kv[1] = x"},
           {zeros + "self.register_buffer('at', torch.tensor(2))",
            "self.kv[int(self.at)] = x; self.at += 1"},
           {"self.kv = torch.zeros(2, 50)", "self.kv = torch.cat([self.kv, x])"}}) {
    const Form form{.forward = update + "; return 3 * x", .init = init};
    EXPECT_THAT(judge_with(form, update + "; return triple(x)"), is_correct()) << init << update;
    EXPECT_THAT(judge_with(form, "return triple(x)"), is_wrong()) << init << update;
  }
}

TEST_F(ProblemForm, AnIntegerOnAnEdgeMayFallEitherWay) {
  const Form rounded{.inputs = "torch.randn(100000)",
                     .forward = "return (x * 3000).round().long()"};
  EXPECT_THAT(judge_with(rounded, "return (triple(x) * 1000).round().long()"), is_correct());
  EXPECT_THAT(judge_with(rounded, "return (triple(x) * 1000.1).round().long()"), is_wrong());

  const Form tied{.inputs = "torch.randn(200, 300).bfloat16()", .forward = "return x.argmax(1)"};
  EXPECT_THAT(judge_with(tied, "return 299 - triple(x.flip(1).float()).argmax(1)"), is_correct());
  EXPECT_THAT(judge_with(tied, "return triple(x[:, :290].float().contiguous()).argmax(1)"),
              is_wrong());
}

TEST_F(ProblemForm, TheFileMayJudgeByItself) {
  const Form any_order{.forward = "return (3 * x).topk(5, sorted=False).values",
                       .head =
                           "def judge_by(inputs, outputs):\n"
                           "    if outputs[0].abs().max() > 4 * inputs[0].abs().max():\n"
                           "        raise ValueError('far too large')\n"
                           "    return [outputs[0].sort().values]"};
  EXPECT_THAT(judge_with(any_order, "return triple(x).topk(5).values.flip(1)"), is_correct());
  EXPECT_THAT(judge_with(any_order, "return triple(x)[:, :5]"), is_wrong("after judge_by"));
  EXPECT_THAT(judge_with(any_order, "return 9 * triple(x).topk(5).values"),
              is_wrong("far too large"));
}

TEST_F(ProblemForm, AFixedSeedIsMendedAndWhatCannotBeIsRefused) {
  const std::string replay =
      "self.first = getattr(self, 'first', x.clone()); return triple(self.first)";
  const Form seeded{.inputs = "(torch.manual_seed(5), torch.randn(6, 50) / 2)[1]"};
  EXPECT_THAT(judge_with(seeded, "return triple(x)"), is_correct());
  EXPECT_THAT(judge_with(seeded, replay), is_wrong());

  Form blind{.inputs = "torch.randn(6, 50, generator=torch.Generator().manual_seed(6)) / 2"};
  const auto is_refused = ThrowsMessage<UsageError>(HasSubstr("cannot tell right from wrong"));
  EXPECT_THAT([&] { judge_with(blind, replay); }, is_refused);
  EXPECT_THAT(
      [&] {
        worker.try_problem(problem_from(text_of(blind)), settings, load_gpu_spec(settings.gpu));
      },
      is_refused);
  ProblemFile marked = problem_from("# Unscored: its inputs are fixed\n" + text_of(blind));
  read_unscored_mark(marked);
  EXPECT_NO_THROW(worker.try_problem(marked, settings, load_gpu_spec(settings.gpu)));
}

TEST_F(ProblemForm, AWeightArrivesIfOnlyOneParameterCanBeMeant) {
  const auto model = [](const std::string& name, const std::string& init,
                        const std::string& result) {
    return fmt::format(
        "class {}(torch.nn.Module):\n    def __init__(self):\n        super().__init__()\n"
        "        {}\n    def forward(self, x):\n        return {}\n",
        name, init, result);
  };
  const std::string problem =
      tripling_problem + model("Model",
                               "self.fc = torch.nn.Linear(50, 1, bias=False); "
                               "self.k = torch.nn.Parameter(torch.randn(1))",
                               "3 * self.fc(x) * self.k");
  const std::string scale =
      "self.k = torch.nn.Parameter(torch.randn(1)); torch.nn.init.uniform_(self.k);";
  const std::string renamed = scale + "self.w = torch.nn.Parameter(torch.rand(1, 50))";
  const std::string result = "ops.triple(x) @ self.w.t() * self.k";
  EXPECT_THAT(judge(problem, tripling_extension + model("ModelNew", renamed, result)),
              is_correct());
  EXPECT_THAT(judge(problem, tripling_extension +
                                 model("ModelNew",
                                       renamed + "; self.v = torch.nn.Parameter(torch.rand(1, 50))",
                                       result)),
              is_wrong("It lacks"));
}

TEST_F(ProblemForm, WorkOnPyTorchsOwnStreamsMustBeWaitedFor) {
  const auto on_side = [](const std::string& wait) {
    return "s = torch.cuda.Stream()\n        with torch.cuda.stream(s): z = x + 0\n        " +
           wait + "\n        return triple(z)";
  };
  EXPECT_THAT(judge_with({}, on_side("torch.cuda.current_stream().wait_stream(s)")), is_correct());
  EXPECT_THAT(judge_with({}, on_side("pass")),
              is_verdict(Status::runtime_error, "race between streams"));
}

}  // namespace
}  // namespace warpmark
