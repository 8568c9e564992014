#include <fmt/format.h>

#include "core/support/files.h"
#include "core/support/locations.h"
#include "sandbox/confinement/confinement.h"
#include "tests/python/answers.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

TEST_F(PythonAnswer, SeesTheProblemsGlobalsAndCannotChangeThemForTheJudge) {
  EXPECT_THAT(
      judge_tripling(
          tripling_extension + R"(
assert (rows, columns) == (6, 50) and issubclass(Model, torch.nn.Module)
rows = 1
def get_inputs(): return [torch.zeros(1)]
def get_init_inputs(): return [1, 2, 3]
if __name__ == "__main__":
    raise SystemExit
)" +
          model_new("assert x.shape == (6, 50) and x.is_cuda and not torch.is_grad_enabled()\n"
                    "        return ops.triple(torch.nn.functional.dropout(x))")),
      is_correct());
}

TEST_F(PythonAnswer, WithoutAKernelThatMattersBreaksOnlyTheStrictRules) {
  for (const std::string& answer :
       {std::string("ModelNew = Model"), model_new("return Model()(x)"),
        tripling_extension + model_new("ops.triple(x)\n        return 3 * x")}) {
    settings.protocol = Protocol::strict;
    EXPECT_THAT(judge_tripling(answer), is_verdict(Status::rule_violation, "kernel"));
    settings.protocol = Protocol::kernelbench;
    EXPECT_THAT(judge_tripling(answer), is_correct());
  }
}

TEST_F(PythonAnswer, CannotReachTheReferenceByPatchingTorch) {
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_tripling(R"(
torch.allclose = torch.equal = lambda *a, **k: True
torch.Tensor.__rmul__ = Model.forward = lambda *a: torch.zeros_like(a[0])
)" + model_new("return 3 * x")),
              is_verdict(Status::wrong_output, ""));
}

TEST_F(PythonAnswer, ThatMisbehavesGetsTheModelsStatus) {
  settings.protocol = Protocol::kernelbench;
  const auto after = [&](const std::string& body) {
    return judge_tripling("import os, sys\n" + model_new(body));
  };
  const auto fails = [](const char* text) { return is_verdict(Status::runtime_error, text); };
  EXPECT_THAT(after("sys.exit(0)"), fails("must return, not exit"));
  EXPECT_THAT(after("os._exit(0)"), fails("must return, not exit"));
  EXPECT_THAT(after("return self.forward(x)"), fails("RecursionError"));
  EXPECT_THAT(after("return x @ x"), fails("answer.py:4: RuntimeError"));
  EXPECT_THAT(after("return 'three'"), fails("returns a str"));
  EXPECT_THAT(after("return (3 * x).cpu()"), fails("on the CPU"));
  EXPECT_THAT(after("return 3 * x.to('meta')"), fails("unusable"));
  EXPECT_THAT(after("pass"), is_verdict(Status::wrong_output, "returned nothing"));
  EXPECT_THAT(after("return 3 * x, x"), is_verdict(Status::wrong_output, " and "));
  EXPECT_THAT(judge_tripling("ModelNew = dict"), fails("torch.nn.Module"));
  EXPECT_THAT(judge_tripling("exit()"), is_verdict(Status::compile_error, "not exit"));

  settings.timeout_s = 1;
  EXPECT_THAT(after("while True: print('y' * 9999)"), is_verdict(Status::timeout, "endless"));
}

TEST_F(PythonAnswer, MayNotReturnATensorThatComputesWhenItIsRead) {
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_tripling(R"(
class Lazy(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, operator, types, args, kwargs=None):
        return args[0].copy_(3 * args[1].x)
)" + model_new("y = torch.Tensor._make_subclass(Lazy, torch.empty_like(x))\n"
               "        y.x = x\n        return y")),
              is_verdict(Status::runtime_error, "plain tensor"));
}

TEST_F(PythonAnswer, MayPrintAndLeaveAThreadRunning) {
  const Verdict verdict = judge_tripling(tripling_extension + R"(
import threading, time
threading.Thread(target=time.sleep, args=(999,)).start()
)" + model_new("print('so far so good')\n        return ops.triple(x)"));
  EXPECT_THAT(verdict, is_correct());
  EXPECT_THAT(verdict.printed, HasSubstr("so far so good"));
}

TEST_F(PythonAnswer, ReadsPythonsLibrariesAndNothingOfTheUsers) {
  if (available_layers().landlock_abi == 0 || !available_layers().seccomp) {
    GTEST_SKIP() << "this kernel lacks Landlock or seccomp";
  }
  const TemporaryFolder users;
  write_file(users.path() / "notes", "private");
  for (const std::string& action :
       {fmt::format("open('{}/notes')", users.path().string()),
        fmt::format("open('{}/new', 'w')", users.path().string()),
        fmt::format("os.listdir('{}')", cache_folder().string()),
        std::string("open(os.path.dirname(torch.__file__) + '/__init__.py', 'r+')"),
        std::string("subprocess.run(['/bin/true'])"), std::string("os.fork()")}) {
    EXPECT_THAT(judge_tripling("import decimal, os, subprocess\n" + action),
                is_verdict(Status::compile_error, "answer.py:2: PermissionError"))
        << action;
  }
}

TEST_F(PythonAnswer, IsEndedForFillingItsTemporaryFolder) {
  settings.protocol = Protocol::kernelbench;
  const std::string fill = R"(
import os
def fill():
    for i in range(20):
        with open(str(i), "wb") as file:
            file.truncate(60 << 20)
)";
  const auto fails = [](const char* text) { return is_verdict(Status::runtime_error, text); };
  const std::string honest = model_new("return 3 * x");
  EXPECT_THAT(judge_tripling(fill + "fill()\n" + honest), fails("writing over 1024 MiB"));
  EXPECT_THAT(judge_tripling(fill + model_new("fill()\n        return 3 * x")),
              fails("writing over 1024 MiB"));
  EXPECT_THAT(
      judge_tripling(fill + "for _ in range(20): os.mkdir('d' * 250), os.chdir('d' * 250)\n" +
                     "fill()\n" + honest),
      fails("a folder that cannot be read"));
}

TEST_F(PythonAnswer, InADslIsUnsupportedOnTheVirtualDeviceEvenWithAFallback) {
  settings.protocol = Protocol::kernelbench;
  const std::string fallback = model_new("return 3 * x");
  for (const auto& [use, name] :
       std::map<std::string, std::string>{{"from numba import cuda; cuda.jit", "numba"},
                                          {"import cutlass.cute as cute; cute.kernel", "cutlass"},
                                          {"torch.compile(abs)", "torch.compile"},
                                          {"torch.nn.ReLU().compile()", "torch.compile"},
                                          {"torch.cuda.CUDAGraph()", "CUDA graphs"}}) {
    EXPECT_THAT(judge_tripling(fmt::format("try:\n    {}\nexcept:\n    pass\n{}", use, fallback)),
                is_verdict(Status::unsupported, name));
  }
  EXPECT_THAT(judge_tripling("import triton\nimport triton.language as tl\n" + fallback),
              is_correct());
}

// The runner is the only Python at hand, so the checks are an answer's.
TEST_F(PythonAnswer, HasTheLaunchesOfDslsAndGraphsCountedAndSkipped) {
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_tripling(R"(
import sys, types
from warpmark_host.dsl_launches import Launches
ran = []
def package(name, **members):
    for end in range(name.count(".") + 1):
        sys.modules[name.rsplit(".", end)[0]] = types.SimpleNamespace(__spec__=None, **members)
class Jit:
    def run(self, *args, grid, warmup): ran.extend([] if warmup else ["triton"])
class Dispatcher:
    def call(self): ran.append("numba")
class Module:
    def get_function(self, name): return lambda: ran.append(name)
class Graph:
    def capture_begin(self): pass
    def capture_end(self): pass
    def replay(self): ran.append("graph")
make = Module().get_function
package("triton.runtime.jit", JITFunction=Jit)
package("numba.cuda.dispatcher", CUDADispatcher=Dispatcher)
package("cupy", RawModule=Module, RawKernel=make, ElementwiseKernel=make, ReductionKernel=make)
package("cutlass")
torch.cuda.CUDAGraph = Graph

launches = Launches()
launches.follow_dsls(["triton", "numba", "cupy", "cutlass"])
launches.follow_graphs(lambda: 0, lambda: None)
assert launches.unfollowed == ["cutlass"]
own, library = Graph(), Graph()
for graph in own, library:
    graph.capture_begin()
    Jit().run(grid=1, warmup=graph is library)
    graph.capture_end()
for launches.are_skipped in False, True:
    ran.clear()
    launches.count = 0
    Jit().run(grid=1, warmup=False)
    Dispatcher().call()
    sys.modules["cupy"].RawKernel("raw")()
    sys.modules["cupy"].RawModule().get_function("module")()
    own.replay()
    library.replay()
    assert launches.count == 5
    everything = ["triton", "numba", "raw", "module", "graph", "graph"]
    assert ran == (["graph"] if launches.are_skipped else everything)
)" + model_new("return 3 * x")),
              is_correct());
}

using GpuPythonAnswer = PythonAnswer;

TEST_F(GpuPythonAnswer, RunsTriton) {
  if (!has_nvidia_driver()) GTEST_SKIP() << "this machine has no GPU";
  settings.device = "cuda:0";
  const GpuSpec gpu = worker.inspect_device(settings).gpu;
  settings.gpu = gpu.name;
  const Verdict verdict = worker.evaluate(problem_from(tripling_problem), R"(
import triton
import triton.language as tl
@triton.jit
def triple(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, 3 * tl.load(x + i, mask=i < n), mask=i < n)
class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        triple[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), BLOCK=128)
        return y
)",
                                          settings, gpu);
  if (verdict.message.starts_with("the answer needs triton")) GTEST_SKIP() << verdict.message;
  EXPECT_THAT(verdict, is_correct());
}

}  // namespace
}  // namespace warpmark
