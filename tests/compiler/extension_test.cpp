#include "compiler/plan/extension.h"

#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "compiler/plan/extension_plan.h"
#include "compiler/toolchain/manifest.h"
#include "core/support/files.h"
#include "core/support/json.h"
#include "core/support/locations.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* prototype = "torch::Tensor twice(torch::Tensor x);";
constexpr const char* kernel = "__global__ void scale(float* x) { x[threadIdx.x] *= 2; }\n";

// The launcher is on line 2 after `kernel`.
std::string launcher(const std::string& body = "scale<<<1, 4>>>(x.data_ptr<float>());") {
  return "torch::Tensor twice(torch::Tensor x) { " + body + " return x; }\n";
}

Extension with_sources(const std::string& cpp, const std::string& cuda) {
  return {.name = "doubling",
          .cpp_source = cpp,
          .cuda_source = cuda,
          .functions = {"twice"},
          .has_function_list = true};
}

Extension with_own_module(const std::string& cpp, const std::string& cuda) {
  return {.name = "doubling", .cpp_source = cpp, .cuda_source = cuda};
}

std::string module_block(const std::string& name = "TORCH_EXTENSION_NAME") {
  return "\nPYBIND11_MODULE(" + name + ", m) { m.def(\"twice\", &twice); }\n";
}

std::variant<fs::path, Verdict> compile(const Extension& extension) {
  return Compiler(cache_folder()).compile_extension(extension, 90);
}

// Empty if it compiles by the fast route.
std::string errors_of(const Extension& extension) {
  const auto result = compile(extension);
  if (const auto* folder = std::get_if<fs::path>(&result))
    return read_manifest(*folder).nvcc_reason;
  EXPECT_EQ(std::get<Verdict>(result).status, Status::compile_error);
  return std::get<Verdict>(result).message;
}

bool shares_unit(const std::string& cpp, const std::string& cuda) {
  const auto plan = plan_extension(with_sources(cpp, cuda), 90, Toolchain());
  const auto& unit = std::get<BuildPlan>(plan).cpp;
  return unit && unit->may_share_unit;
}

TEST(Extension, CrossesAsJson) {
  Extension extension = with_sources("a", "b");
  extension.cuda_flags = {"-O3"};
  extension.is_python_module = false;
  const Extension copy = Json(extension);
  EXPECT_EQ(copy.cuda_source, "b");
  EXPECT_FALSE(copy.is_python_module);
  EXPECT_EQ(Json(copy), Json(extension));
}

TEST(Extension, CompilesTheUsualForm) {
  const auto result = compile(with_sources(prototype, kernel + launcher()));
  const Manifest manifest = read_manifest(std::get<fs::path>(result));
  EXPECT_EQ(manifest.kernels.size(), 1);
  EXPECT_EQ(manifest.device_names.size(), 1);
}

TEST(Extension, SharesAUnitOnlyWhereThatChangesNothing) {
  EXPECT_TRUE(shares_unit(prototype, kernel + launcher()));
  EXPECT_TRUE(shares_unit("#include <vector>\nat::Tensor twice(at::Tensor);", launcher()));
  EXPECT_FALSE(shares_unit("torch::Tensor twice(torch::Tensor x, int n = 1);", launcher()));
  EXPECT_FALSE(shares_unit("#define N 1\n" + std::string(prototype), launcher()));
  EXPECT_FALSE(shares_unit("void twice(torch::Tensor x);", launcher()));
  EXPECT_FALSE(shares_unit(prototype, "inline " + launcher()));
  EXPECT_FALSE(shares_unit(prototype, "extern \"C\" {" + launcher() + "}"));
  EXPECT_FALSE(shares_unit(prototype, "void early() { twice({}); }" + launcher()));
}

TEST(Extension, KeepsEachSourcesOwnNamesApart) {
  const std::string own = "\nstruct Local { int a; };\nstatic int helper() { return WIDTH; }\n";
  EXPECT_EQ(
      errors_of(with_sources(
          "#define WIDTH 1" + own + "torch::Tensor twice(torch::Tensor x, int n = 1);",
          "#define WIDTH 2" + own + "at::Tensor twice(at::Tensor x, int n = 1) { return x; }")),
      "");
}

TEST(Extension, NamesTheSourceAndLineOfEachMistake) {
  EXPECT_THAT(
      errors_of(with_sources(std::string(prototype) + "\nint a = in_cpp;",
                             "\n\n__global__ void k() { in_kernel; }\n" + launcher("in_host;"))),
      AllOf(HasSubstr("cpp_sources:2: error"), HasSubstr("\n    int a = in_cpp;"),
            HasSubstr("cuda_sources:3: error"), HasSubstr("cuda_sources:4: error"),
            Not(HasSubstr("answer.cu"))));
}

TEST(Extension, NeedsAPrototypeOfEachFunction) {
  EXPECT_THAT(errors_of(with_sources("", kernel + launcher())),
              HasSubstr("'twice' is not declared in cpp_sources"));
}

TEST(Extension, NeedsADefinitionWithThePrototypesSignature) {
  EXPECT_THAT(
      errors_of(with_sources("\ntorch::Tensor twice(const torch::Tensor& x);", launcher(""))),
      AllOf(StartsWith("cpp_sources:2: error: undefined symbol: twice(at::Tensor const&)"),
            HasSubstr("the definition is twice(at::Tensor)")));
  EXPECT_THAT(errors_of(with_sources(prototype, "static " + launcher(""))),
              HasSubstr("undefined symbol: twice(at::Tensor)"));
}

TEST(Extension, RefusesADefinitionInBothSources) {
  EXPECT_THAT(errors_of(with_sources(launcher(""), launcher(""))), HasSubstr("twice(at::Tensor)"));
}

TEST(Extension, RefusesCudaInCppSources) {
  EXPECT_THAT(errors_of(with_sources(kernel + launcher(), "")),
              AllOf(HasSubstr("__global__ is undeclared"), HasSubstr("cpp_sources:2: error"),
                    HasSubstr("belong in cuda_sources")));
}

TEST(Extension, NeedsExactlyOneModule) {
  const std::string cuda = "#include <torch/extension.h>\n" + launcher("");
  EXPECT_THAT(errors_of(with_sources(prototype, cuda + module_block())),
              HasSubstr("defined twice"));
  EXPECT_THAT(errors_of(with_own_module(prototype + module_block(), cuda + module_block())),
              HasSubstr("defined twice"));
  EXPECT_THAT(errors_of(with_own_module(prototype, cuda)), HasSubstr("nothing defines the module"));
  EXPECT_THAT(errors_of(with_own_module("", cuda + module_block("other"))),
              HasSubstr("nothing defines the module doubling"));
  EXPECT_EQ(errors_of(with_own_module("", cuda + module_block("doubling"))), "");
  EXPECT_EQ(errors_of(with_sources(prototype, cuda + module_block("other"))), "");
}

TEST(Extension, RefusesNamesThatAreNotIdentifiers) {
  Extension extension = with_sources(prototype, launcher(""));
  extension.functions = {"twice); f("};
  EXPECT_THAT(errors_of(extension), HasSubstr("is not the name of a function"));
  extension.name = "my-extension";
  EXPECT_THAT(errors_of(extension), HasSubstr("'my-extension' is not a C++ identifier"));
}

TEST(Extension, NeedsTheHeadersThatPyTorchDoesNotAdd) {
  const std::string cuda =
      "#define UNUSED() AT_CUDA_CHECK(cudaSuccess)\n" +
      launcher("at::cuda::getCurrentCUDAStream(); C10_CUDA_KERNEL_LAUNCH_CHECK();");
  EXPECT_THAT(errors_of(with_sources(prototype, cuda + "#include <ATen/cuda/Imagined.h>")),
              HasSubstr("cuda_sources:3: error"));
  EXPECT_THAT(errors_of(with_sources(prototype, cuda)),
              AllOf(HasSubstr("cuda_sources:2: error: getCurrentCUDAStream is undeclared without "
                              "#include <ATen/cuda/CUDAContext.h>"),
                    HasSubstr("<c10/cuda/CUDAException.h>"), Not(HasSubstr("AT_CUDA_CHECK"))));
  EXPECT_EQ(errors_of(with_sources(prototype, "#include <c10/cuda/CUDAStream.h>\n" + cuda)), "");
}

TEST(Extension, KeepsHostAndDeviceCodeApart) {
  const std::string cuda = std::string(kernel) +
                           "__device__ int on_device() { return 1; }\n"
                           "int on_host() { return on_device(); }\n"
                           "__global__ void calls_host() { on_host(); }\n" +
                           launcher("scale(x.data_ptr<float>()); on_host<<<1, 1>>>();");
  EXPECT_THAT(errors_of(with_sources(prototype, cuda)),
              AllOf(HasSubstr("host code cannot call a __device__ function"),
                    HasSubstr("cuda_sources:4: error"),
                    HasSubstr("cuda_sources:5: error: kernel scale needs <<<"),
                    HasSubstr("on_host cannot be launched")));
}

TEST(Extension, HasOnlyCudasOverloadsOfMinAndMax) {
  EXPECT_THAT(
      errors_of(with_sources(prototype, "auto fine = max(1, 2U) + min(1.0f, 2.0) + min(1L, 2L);\n" +
                                            launcher("min(256, x.size(0));"))),
      AllOf(StartsWith("cuda_sources:2: error"), HasSubstr("min(int, long) is ambiguous"),
            Not(HasSubstr("fine"))));
}

TEST(Extension, HasNoHalfOperatorsUnlessItAsks) {
  Extension extension = with_sources(
      prototype, "__global__ void add(__half* x) { x[0] = x[1] + x[2]; }\n" + launcher(""));
  EXPECT_THAT(errors_of(extension), StartsWith("cuda_sources:1: error"));
  extension.cuda_flags = {"-U__CUDA_NO_HALF_OPERATORS__"};
  EXPECT_EQ(errors_of(extension), "");
}

TEST(Extension, GivesItsFlagsToBothHalves) {
  Extension extension =
      with_sources(std::string(prototype) + "static_assert(WIDTH == 2);",
                   "__global__ void wave(float* x) { *x = sinf(*x) * WIDTH + x[1]; }\n" +
                       launcher("static_assert(WIDTH == 3);"));
  extension.cpp_flags = {"-DWIDTH=2"};
  extension.cuda_flags = {"-DWIDTH=3", "--use_fast_math", "--fmad=false", "-maxrregcount=32"};
  EXPECT_THAT(read_file(std::get<fs::path>(compile(extension)) / artifact::ptx),
              AllOf(HasSubstr("sin.approx"), Not(HasSubstr("fma."))));
}

TEST(Extension, AcceptsWhatNvccOnlyWarnsOfOrHasFromOtherHeaders) {
  const std::string cuda = R"(
struct Pair { int first; float second; };
__global__ void rare(float* x, torch::PackedTensorAccessor32<float, 2> rows) {
  static_assert(offsetof(Pair, second) == 4);
  static_assert(std::numeric_limits<const float>::epsilon() == FLT_EPSILON);
  register float value = __builtin_inff() * M_SQRT2f + at::ceil_div(7, 2) + FLT_MANT_DIG;
  torch::TensorAccessor<float, 1, torch::DefaultPtrTraits, int> row = rows[0];
  gpuAtomicAddNoReturn(x, value + row[0] + float(__int128(1)));
}
)" + launcher(R"(register int n = 0; AT_DISPATCH_FLOATING_TYPES(x.type(), "twice", [&] {});)");
  EXPECT_EQ(errors_of(with_sources(prototype, "#include <ATen/cuda/Atomic.cuh>" + cuda)), "");
}

}  // namespace
}  // namespace warpmark
