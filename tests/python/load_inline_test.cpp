#include "tests/python/answers.h"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string calls_triple = model_new("return ops.triple(x)");
const std::string broken_extension =
    "load_inline('bad', CPP, CUDA.replace('3 * x', '3 * nowhere'), functions='triple')";

TEST_F(PythonAnswer, WithAKernelIsCorrectUnderEveryProtocol) {
  settings.with_profile = true;
  for (const auto protocol : {Protocol::strict, Protocol::kernelbench, Protocol::kernelbench_v0}) {
    settings.protocol = protocol;
    const Verdict verdict = judge_tripling(tripling_extension + calls_triple);
    ASSERT_THAT(verdict, is_correct());
    EXPECT_GT(verdict.timing->own_kernel_share, 0.5);
    EXPECT_NE(verdict.profile, nullptr);
    EXPECT_EQ(verdict.loading, Loading());
  }
}

TEST_F(PythonAnswer, MayCallLoadInlineInEveryWay) {
  for (const char* call : {
           "ops = torch.utils.cpp_extension.load_inline('ops', [CPP], [CUDA], None, 'triple')",
           "import torch.utils.cpp_extension as c\nops = c.load_inline('ops', CPP, CUDA, "
           "['triple'])",
           "from torch.utils import cpp_extension\nassert cpp_extension.CUDAExtension\n"
           "ops = cpp_extension.load_inline(name='ops', cpp_sources=CPP, cuda_sources=CUDA, "
           "functions={'triple': 'Triples.'}, with_cuda=True, verbose=True)",
           "import os\nos.makedirs('out')\n"
           "load_inline('ops', CPP, CUDA, functions=['triple'], build_directory='out')\nimport ops",
           "ops = load_inline('ops', CPP, CUDA, functions=['triple'], extra_cflags=[''], "
           "extra_ldflags=[''])",
       }) {
    EXPECT_THAT(judge_tripling(fmt::format("{}{}\n{}", tripling_sources, call, calls_triple)),
                is_correct())
        << call;
  }
}

TEST_F(PythonAnswer, MayCompileInEveryCallOfForward) {
  EXPECT_THAT(judge_tripling(tripling_sources +
                             model_new("return load_inline('ops', CPP, CUDA, functions=['triple'])"
                                       ".triple(x)")),
              is_correct());
}

TEST_F(PythonAnswer, MayLoadFilesThatItWrites) {
  EXPECT_THAT(judge_tripling(tripling_sources + R"(
import os, pathlib, tempfile
# As when the cache is behind a link.
os.symlink(os.environ["HOME"], "home")
os.environ["HOME"] = os.path.abspath("home")
folder = pathlib.Path(tempfile.mkdtemp())
(folder / "ops.h").write_text("#include <torch/extension.h>\n" + CPP)
(folder / "ops.cu").write_text('#include "ops.h"\n' + CUDA +
    'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("triple", &triple); }')
ops = torch.utils.cpp_extension.load("ops", [str(folder / "ops.cu")])
)" + calls_triple),
              is_correct());
}

TEST_F(PythonAnswer, FailsOnBadArgumentsAsPyTorchDoes) {
  const auto after = [&](const char* call) {
    return judge_tripling(tripling_sources + call + "\n" + calls_triple);
  };
  const auto fails = [](const char* text) { return is_verdict(Status::compile_error, text); };
  EXPECT_THAT(after("load_inline('ops', cuda_sources=CUDA)"), fails("answer.py:15: TypeError"));
  EXPECT_THAT(after("load_inline('ops', CPP, CUDA, arch=90)"), fails("argument 'arch'"));
  EXPECT_THAT(after("load_inline('ops', None, CUDA)"), fails("not NoneType"));
  EXPECT_THAT(after("load_inline('ops', CPP, functions=('triple',))"), fails("ValueError"));
  EXPECT_THAT(after("load_inline('ops', CPP, extra_cflags=[3])"), fails("AttributeError"));
  EXPECT_THAT(after("load_inline('ops', CPP, build_directory='no')"), fails("FileNotFoundError"));
  EXPECT_THAT(after("load_inline('ops', CPP + ' ' * 5_000_000)"), fails("over 4 MiB"));
}

TEST_F(PythonAnswer, WhoseExtensionDoesNotCompileIsACompileErrorWhereverItIsBuilt) {
  for (const std::string& rest : {fmt::format("{}\n{}", broken_extension, calls_triple),
                                  model_new("return " + broken_extension)}) {
    const Verdict verdict = judge_tripling(tripling_sources + rest);
    EXPECT_THAT(verdict, is_verdict(Status::compile_error, "cuda_sources:4"));
    EXPECT_THAT(verdict.message, HasSubstr("nowhere"));
  }
}

TEST_F(PythonAnswer, ThatFallsBackToPyTorchPassesOnlyAsKernelBenchHasIt) {
  const std::string answer = tripling_sources + "try:\n    ops = " + broken_extension +
                             "\nexcept RuntimeError:\n    ops = None\n" +
                             model_new("return ops.triple(x) if ops else 3 * x");
  const Verdict refused = judge_tripling(answer);
  EXPECT_THAT(refused, is_verdict(Status::rule_violation, "launched no kernel"));
  EXPECT_THAT(refused.message, HasSubstr("nowhere"));
  settings.protocol = Protocol::kernelbench;
  const Verdict accepted = judge_tripling(answer);
  EXPECT_THAT(accepted, is_correct());
  EXPECT_THAT(accepted.warnings(), ElementsAre(HasSubstr("did not compile")));
}

TEST_F(PythonAnswer, CannotCatchAnUnsupportedExtension) {
  settings.protocol = Protocol::kernelbench;
  EXPECT_THAT(judge_tripling(tripling_sources + R"(
try:
    load_inline('dnn', CPP, "#include <cudnn.h>\nvoid f() { cudnnHandle_t h; cudnnCreate(&h); }" + CUDA,
                functions=['triple'])
except BaseException:
    pass
)" + model_new("return 3 * x")),
              is_verdict(Status::unsupported, "cuDNN"));
}

TEST_F(PythonAnswer, ThatFailsAtImportIsACompileErrorWithItsLineAndNoPath) {
  EXPECT_THAT(judge_tripling("x = 1\ndef f(:\n"),
              is_verdict(Status::compile_error, "answer.py:2: SyntaxError"));
  EXPECT_THAT(judge_tripling("x =\u00A01\n"), is_verdict(Status::compile_error, "no-break spaces"));
  EXPECT_THAT(judge_tripling("x = 1\n"), is_verdict(Status::compile_error, "the class ModelNew"));
  EXPECT_THAT(judge_tripling(std::string("x = 1\0", 6)), is_verdict(Status::compile_error, "null"));
  EXPECT_THAT(judge_tripling("raise ValueError('\\ud800')"),
              is_verdict(Status::compile_error, "ValueError"));
  const Verdict verdict = judge_tripling("\n\nfrom torch.nn import Missing\n");
  EXPECT_THAT(verdict, is_verdict(Status::compile_error, "answer.py:3: ImportError"));
  EXPECT_THAT(verdict.message, Not(HasSubstr("(/")));
}

TEST_F(PythonAnswer, HasAKernelsFaultAtItsLineOfTheCudaSource) {
  EXPECT_THAT(judge_tripling(tripling_extension + model_new("return ops.triple(x.cpu()).cuda()")),
              is_verdict(Status::runtime_error, "cuda_sources:4"));
}

TEST_F(PythonAnswer, IsCompiledWithoutADeviceAndFailsOnlyForWhatIsCertain) {
  GpuSpec gpu = load_gpu_spec("H100");
  gpu.name = "NVIDIA Undescribed 7GB";
  gpu.multiprocessors = 7;
  settings.device = "cuda:0";
  settings.gpu = gpu.name;
  const auto compile = [&](const std::string& answer) {
    return worker.compile(problem_from(tripling_problem), answer, settings, gpu)
        .value_or(Verdict{Status::correct});
  };
  const auto fails = [](const char* text) { return is_verdict(Status::compile_error, text); };
  EXPECT_THAT(compile(tripling_extension + calls_triple), is_correct());
  EXPECT_THAT(compile(tripling_sources + broken_extension), fails("nowhere"));
  EXPECT_THAT(compile(tripling_sources + "def ModelNew():\n    " + broken_extension),
              fails("nowhere"));
  EXPECT_THAT(compile("def f(:"), fails("SyntaxError"));
  EXPECT_THAT(compile("x = 1"), fails("ModelNew"));
  EXPECT_THAT(compile("gpu = torch.cuda.get_device_properties(0)\n"
                      "raise NameError(f'{gpu.name} has {gpu.multi_processor_count}')"),
              fails("NVIDIA Undescribed 7GB has 7"));
  EXPECT_THAT(compile("import triton\ntriton.jit\n" + calls_triple), is_correct());
  EXPECT_THAT(compile("torch.cuda.CUDAGraph()\n" + calls_triple), is_correct());
}

}  // namespace
}  // namespace warpmark
