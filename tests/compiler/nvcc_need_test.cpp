// Which answers would go to nvcc. It is turned off, so those are `unsupported`.

#include "compiler/nvcc/nvcc_need.h"

#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "compiler/nvcc/nvcc_link.h"
#include "compiler/nvcc/nvcc_source.h"
#include "core/support/files.h"
#include "core/support/locations.h"
#include "core/support/nvcc_location.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string construct_in(const std::string& source) {
  return construct_for_nvcc(Outline(source), true).value_or("");
}

TEST(NvccConstructs, AreSeenInTheTokens) {
  EXPECT_EQ(construct_in("void f() { thrust::sort(a, b); }"), "Thrust");
  EXPECT_EQ(construct_in("using namespace thrust;"), "Thrust");
  EXPECT_EQ(construct_in("#define SORT thrust::sort\nvoid f() { SORT(a, b); }"), "Thrust");
  EXPECT_THAT(construct_in("void f() { cub::DeviceReduce::Sum(a); }"), HasSubstr("CUB"));
  EXPECT_THAT(construct_in("using namespace cub; void f() { DeviceScan::Sum(a); }"),
              HasSubstr("CUB"));
  EXPECT_THAT(construct_in("#include <curand_kernel.h>\n__global__ void k() { curand_init(s); }"),
              HasSubstr("cuRAND"));
  const std::string lambda = "void f() { each<<<1, 1>>>([=] __device__(int i) { y[i] = 0; }); }";
  EXPECT_THAT(construct_in(lambda), HasSubstr("lambda"));
  EXPECT_FALSE(construct_for_nvcc(Outline(lambda), false));
}

TEST(NvccConstructs, AreNotWhatOnlyLooksLikeThem) {
  for (const char* source :
       {"#include <thrust/sort.h>\n#include <cub/cub.cuh>\n#include <curand_kernel.h>\nint x;",
        "// thrust::sort\nconst char* text = \"thrust::sort\"; float thrust = 1;",
        "#define UNUSED thrust::sort(a, b)\nint x;",
        "__global__ void k() { cub::BlockReduce<float, 32> r; } auto d = at::DeviceType::CUDA;",
        "__global__ void k() { auto f = [] __device__(int i) { return i; }; }",
        "struct S { [[nodiscard]] __device__ int f(); };"}) {
    EXPECT_EQ(construct_in(source), "") << source;
  }
}

struct Case {
  const char* name;
  const char* source;
  // Part of the verdict's message.
  const char* message;
};

class WithoutNvcc : public testing::TestWithParam<Case> {
 protected:
  void SetUp() override { setenv("WARPMARK_NVCC", "off", 1); }

  static void expect(Status status) {
    const std::string source = std::string(GetParam().source) +
                               "\ntorch::Tensor forward() { return torch::zeros({1}); }\n";
    const auto result = Compiler(cache_folder()).compile_answer(source, {}, 90);
    ASSERT_TRUE(std::holds_alternative<Verdict>(result));
    const auto& verdict = std::get<Verdict>(result);
    EXPECT_EQ(name_of(verdict.status), name_of(status)) << verdict.message;
    EXPECT_THAT(verdict.message, HasSubstr(GetParam().message));
    EXPECT_EQ(verdict.loading.nvcc_reason, "");
  }
};

std::string name_of_case(const testing::TestParamInfo<Case>& info) { return info.param.name; }

class NvccsOwn : public WithoutNvcc {};
TEST_P(NvccsOwn, IsUnsupported) { expect(Status::unsupported); }

INSTANTIATE_TEST_SUITE_P(
    , NvccsOwn,
    testing::Values(
        Case{"Thrust", "void f(float* x) { thrust::sort(x, x + 4); }", "Thrust, which needs nvcc"},
        Case{"StandardName", "__global__ void k(int* y) { *y = std::gcd(*y, 6); }", "std::gcd"},
        Case{"StandardNamespace",
             "#include <numbers>\n__global__ void k(float* y) { *y = std::numbers::pi_v<float>; }",
             "std::numbers"},
        Case{"StandardMember",
             "__global__ void k(int* y) { *y = std::numeric_limits<float>::max_exponent10; }",
             "max_exponent10"},
        Case{"StandardMacro", "__global__ void k(int* y) { *y = LDBL_MAX_10_EXP; }",
             "LDBL_MAX_10_EXP"},
        Case{"LibTorchHeader",
             "#include <ATen/cuda/DeviceUtils.cuh>\n"
             "__global__ void k(float* y) { *y = WARP_SHFL_XOR(*y, 1); }",
             "WARP_SHFL_XOR of ATen/cuda/DeviceUtils.cuh"},
        Case{"BeyondTheStandIn",
             "#include <c10/cuda/CUDAStream.h>\n"
             "int f() { return c10::cuda::getCurrentCUDAStream().priority(); }",
             "does not provide"},
        Case{"LaunchByMacro",
             "#define ONCE <<<1, 1>>>\n__global__ void k() {}\nvoid f() { k ONCE(); }",
             "a launch made by a macro"},
        Case{"ParametersByMacro",
             "#define BOTH float *x, float *y\n#define BODY { y[threadIdx.x] = *x; }\n"
             "__global__ void k(BOTH) BODY\nint after;",
             "needs nvcc"},
        Case{"BraceInEachBranch",
             "#if 1\n__global__ void k(float* y) {\n#else\n__global__ void k(double* y) {\n#endif\n"
             "y[threadIdx.x] = 0; }",
             "braces"},
        Case{"GnuExtension",
             "#define SQUARE(x) ({ int t = x; t * t; })\n"
             "__global__ void k(int* y) { *y = SQUARE(*y); }",
             "GNU extension"},
        Case{"HostMath", "float f(float x) { return normcdff(x); }", "normcdff in host code"}),
    name_of_case);

class OrdinaryMistake : public WithoutNvcc {};
TEST_P(OrdinaryMistake, IsACompileError) { expect(Status::compile_error); }

INSTANTIATE_TEST_SUITE_P(
    , OrdinaryMistake,
    testing::Values(
        Case{"BesideUnusedHeaders",
             "#include <thrust/sort.h>\n#include <ATen/cuda/Atomic.cuh>\n#include <cub/cub.cuh>\n"
             "__global__ void k(int* y) { *y = index + BLOCK_SIZE; }",
             "\"index\" is undefined"},
        Case{"InventedName", "__global__ void k(float* y) { *y = std::sigmoid(*y); }", "sigmoid"},
        Case{"InventedHeader", "#include <cuda_maths.h>", "cuda_maths.h"},
        Case{"ContainerInAKernel", "__global__ void k() { std::vector<int> v; }", "vector"},
        Case{"OperatorInAKernel", "__global__ void k(float* y) { *y = torch::relu(*y); }", "relu"},
        Case{"HostFunctionInAKernel",
             "int g() { return 1; }\n__global__ void k(int* y) { *y = g(); }", "\"g\""},
        Case{"InALaunchMacro",
             "#define RUN(x) k<<<1, 1>>>(x)\n__global__ void k(int*) {}\nvoid f() { RUN(1.5); }",
             "error"},
        Case{"OnTheHostBesideOneOfOurs",
             "__global__ void k(int* y) { *y = std::gcd(*y, 6); }\nint f() { return count; }",
             "count"}),
    name_of_case);

// The logs are g++ 12's, so that a build with clang tests them too.
std::string reason_for_host_log(const std::string& source, const std::string& log) {
  const auto need =
      explain_failure({.outline = Outline(source), .host_log = log}, Toolchain::installed());
  return need ? need->reason : "";
}

TEST(GnuErrors, InAMacroCountWhereTheHostHalfUsesIt) {
  EXPECT_EQ(
      reason_for_host_log("#define ONCE \\\n <<<1, 1>>>\n#define RUN k ONCE()\n__global__ void k() "
                          "{}\nvoid f() { RUN; }",
                          "answer.cu:2:2: error: expected primary-expression before '<' token"),
      "a launch made by a macro");
  const std::string undeclared =
      "answer.cu:1:18: error: 'threadIdx' was not declared in this scope";
  const std::string body = "#define BODY { y[threadIdx.x] = 0; }\n";
  EXPECT_THAT(reason_for_host_log(body + "__global__ void k(int* y) BODY\nint after;", undeclared),
              HasSubstr("device code"));
  EXPECT_EQ(reason_for_host_log(
                body + "__global__ void k(int* y) { BODY }\nvoid f(int* y) { BODY }", undeclared),
            "");
  EXPECT_EQ(reason_for_host_log(body, undeclared), "");
}

TEST(GnuErrors, NameAMissingMemberAfterItsClass) {
  const std::string use =
      "#include <c10/cuda/CUDAStream.h>\nint f() { return c10::cuda::getCurrentCUDAStream().";
  const std::string lacks =
      "answer.cu:2:52: error: 'struct c10::cuda::stand_in::CUDAStream' has no member named ";
  EXPECT_EQ(reason_for_host_log(use + "priority(); }", lacks + "'priority'"),
            "priority of c10/cuda/CUDAStream.h");
  EXPECT_EQ(reason_for_host_log(use + "streem(); }", lacks + "'streem'; did you mean 'stream'?"),
            "");
}

TEST(NvccLocation, FollowsTheVariable) {
  const TemporaryFolder folder;
  const fs::path program = fs::canonical(folder.path()) / "nvcc";
  write_file(program, "#!/bin/sh\nexit 1\n");
  fs::permissions(program, fs::perms::owner_all);
  setenv("WARPMARK_NVCC", (program.string() + ":/no/such/nvcc").c_str(), 1);
  EXPECT_THAT(nvcc_candidates(), ElementsAre(program));
  EXPECT_EQ(nvcc_environment(), "WARPMARK_NVCC=" + program.string());
  // One that fails its trial is as good as none.
  EXPECT_EQ(Compiler(folder.path() / "cache").nvcc_version(90), std::nullopt);

  setenv("WARPMARK_NVCC", "off", 1);
  EXPECT_THAT(nvcc_candidates(), IsEmpty());
  EXPECT_EQ(nvcc_environment(), "WARPMARK_NVCC=off");
}

TEST(NvccSource, HasOnlyTheHeadersThatAreUsed) {
  const BuildPlan plan{.cuda_source =
                           "#include <torch/extension.h>\n#include <cudnn.h>\n"
                           "#include <ATen/cuda/DeviceUtils.cuh>\n#include <thrust/sort.h>\n"
                           "auto y = torch::zeros_like(thrust::sort);\n"
                           "PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def(); }"};
  ASSERT_EQ(least_headers_for(plan), NvccHeaders::named_operators);
  EXPECT_THAT(nvcc_source(plan, NvccHeaders::named_operators, Toolchain::installed()),
              AllOf(HasSubstr("<ATen/ops/zeros_like.h>"), HasSubstr("<thrust/sort.h>"),
                    Not(HasSubstr("extension.h")), Not(HasSubstr("cudnn")),
                    Not(HasSubstr("DeviceUtils")), Not(HasSubstr("m.def"))));
  EXPECT_EQ(least_headers_for({.cuda_source = "auto y = torch::tensor({1});"}),
            NvccHeaders::all_operators);
}

constexpr const char* ptx = R"(.visible .entry _Z1kPf6float4(
	.param .u64 .ptr .align 1 _Z1kPf6float4_param_0,
	.param .align 16 .b8 _Z1kPf6float4_param_1[16]
)
{
	.param .b32 param0;
}
.entry empty()
{
}
	.file	1 "/some/folder/answer.cu"
)";

TEST(NvccLink, ReadsThePtx) {
  EXPECT_EQ(kernel_signatures(ptx), "_Z1kPf6float4 8 16\nempty\n");
  EXPECT_THAT(with_plain_file_name(ptx), HasSubstr(".file\t1 \"answer.cu\"\n"));
}

TEST(NvccLink, LeavesNoCallToTheRealRuntime) {
  const NvccLink link = link_to_runtime(
      {{"cudaMalloc"}, {"cudaGraphLaunch"}, {"cudaMemcpyPeer"}, {"__cudaLaunchKernel"}, {"malloc"}},
      ptx, {"cudaMalloc"}, {"cudaGraphLaunch"});
  EXPECT_THAT(link.missing_calls, ElementsAre("cudaGraphLaunch"));
  EXPECT_THAT(link.assembly, AllOf(HasSubstr("cudaMalloc: jmp warpmark_cudaMalloc@"),
                                   HasSubstr("__cudaLaunchKernel: jmp warpmark_cudaLaunchKernel@"),
                                   HasSubstr(".hidden cudaMemcpyPeer"), Not(HasSubstr(" malloc"))));
}

}  // namespace
}  // namespace warpmark
