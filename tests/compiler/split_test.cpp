#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "compiler/nvrtc/name_expressions.h"
#include "compiler/source/device_half.h"
#include "compiler/source/headers.h"
#include "compiler/source/host_half.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string without_blanks(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

std::string host(const std::string& source) { return without_blanks(host_half(Outline(source))); }

// Without the headers that come before the answer.
std::string device_lines(const std::string& source) {
  const std::string half = device_half(Outline(source));
  const std::string marker = "#line 1 \"answer.cu\"\n";
  const std::string answer = half.substr(half.find(marker) + marker.size());
  return answer.substr(0, answer.size() - 1);
}

std::string device(const std::string& source) { return without_blanks(device_lines(source)); }

TEST(HostHalf, RewritesEachFormOfLaunch) {
  const std::string configure = "(::warpmark::runtime::configure_launch(";
  EXPECT_THAT(host("void f() { if (a) k<<<g, b>>>(x, h(y)); }"),
              HasSubstr("if(a)" + configure + "g,b),k(x,h(y)));"));
  EXPECT_THAT(host("void f() { ns::k<T, (1 > 0), V<int>><<<n >> 1, b, 0, s>>>(x); }"),
              HasSubstr("{" + configure + "n>>1,b,0,s),ns::k<T,(1>0),V<int>>(x));"));
  EXPECT_THAT(host("void f() { table[i] << <g, b >> > (x); }"),
              HasSubstr("{" + configure + "g,b),table[i](x));"));
  EXPECT_THAT(host("#define GO(n) k_##n<<<1, n>>>(x)\n"), HasSubstr(configure + "1,n),k_##n(x))"));
}

TEST(HostHalf, LeavesLookalikesAlone) {
  const std::string source = R"src(// k<<<1, 1>>>(x)
    const char* a = "__global__ k<<<1, 1>>>(x) {"; const char* b = R"x(")k<<<1, 1>>>(x))x";
    int c = 1'000 << 2; std::vector<std::vector<std::vector<int>>> d(3);)src";
  EXPECT_EQ(host_half(Outline(source)), source);
}

TEST(HostHalf, ForwardsEveryKindOfParameter) {
  EXPECT_THAT(host("__global__ void k(const float* __restrict__ a, Pair<int, 2> b, float c[4], "
                   "float (*rows)[8], unsigned int d = 1 < 2) {}"),
              HasSubstr("typeid(WarpmarkKernelTag),a,b,c,rows,d)"));
  EXPECT_THAT(host("__global__ void k(void) {}"), HasSubstr("typeid(WarpmarkKernelTag))"));
  EXPECT_THAT(host("template <class... T> __global__ void k(T... rest) {}"),
              HasSubstr(",rest...)"));
  EXPECT_THAT(host("__global__ void k(const Foo) {}"), HasSubstr("(constFoowarpmark_unnamed_4)"));
}

TEST(HostHalf, DropsDeviceCodeAndBindings) {
  EXPECT_EQ(host("#include <torch/extension.h>\n#include <vector>\n"
                 "__device__ float f(cg::thread_block b) { return threadIdx.x; }\n"
                 "__host__ __device__ int g() { return 1; }\n"
                 "PYBIND11_MODULE(NAME, m) { m.def(\"forward\", &forward); }"),
            "#include<vector>__host____device__intg(){return1;}");
}

TEST(HostHalf, DropsTypesBuiltOnThoseThatOnlyNvrtcKnows) {
  EXPECT_EQ(host("typedef cub::BlockScan<int, 32> Scan; union Shared { Scan::TempStorage scan; };"
                 "struct Outer { Shared shared; }; struct Plain { int cg; };"),
            "structPlain{intcg;};");
}

TEST(DeviceHalf, KeepsWhatKernelsReachAndNothingElse) {
  EXPECT_EQ(device("constexpr int base = 4;\nconstexpr int tile = base * 2;\n#define SIZE tile\n"
                   "const std::string label = \"x\";\nstatic int counter;\nenum { spare };\n"
                   "enum Mode { fast = 1, slow };\nint host_only() { return 1; }\n"
                   "namespace F = torch::nn::functional;\nusing namespace torch::indexing;\n"
                   "template <int F> __global__ void k(int label) { int a[SIZE + slow]; }"),
            "constexprintbase=4;constexprinttile=base*2;#defineSIZEtileenumMode{fast=1,slow};"
            "template<intF>__global__voidk(intlabel){inta[SIZE+slow];}");
}

TEST(DeviceHalf, KeepsAConstantThatSharesItsNameWithAHostNamespace) {
  EXPECT_THAT(device("constexpr int nn = 2; __global__ void k() { int a[nn]; }"),
              HasSubstr("nn=2"));
}

TEST(DeviceHalf, DropsHostMembersOfASharedType) {
  EXPECT_EQ(device("struct P { int n; public: P(torch::Tensor t) : n{1} {} "
                   "__device__ int get() { return n; } };"),
            "structP{intn;public:__device__intget(){returnn;}};");
}

TEST(DeviceHalf, FollowsMacrosThatDefineKernels) {
  EXPECT_THAT(device("#define KERNEL(name) __global__ void name() {}\nKERNEL(k)\nint host() {}"),
              testing::EndsWith("KERNEL(k)"));
}

TEST(DeviceHalf, ReadsNoHeaderButCudasOwn) {
  const std::string half =
      device_half(Outline("#include <mma.h>\n#include \"notes.txt\"\n__half h;"));
  EXPECT_THAT(half, HasSubstr("#include <mma.h>"));
  EXPECT_THAT(half, HasSubstr("#include <cuda_fp16.h>"));
  EXPECT_THAT(half, Not(HasSubstr("notes")));
}

TEST(Halves, KeepEveryLineInPlaceWhateverTheText) {
  const std::vector<std::string> pieces = split(
      "__global__|__device__|__constant__|void|k|(|)|{|}|[|]|<<<|>>>|<|>|;|,|=|::|:|*|\n|\n|\n|"
      "\\\n|"
      "#define M|M|#|template|namespace|struct|operator|using|extern|\"|'|/*|*/|//|R\"(|...|enum",
      '|');
  std::mt19937 random(7);
  const auto lines = [](const std::string& text) { return std::ranges::count(text, '\n'); };
  for (int trial = 0; trial < 5000; ++trial) {
    std::string source;
    for (std::size_t n = random() % 40; n > 0; --n)
      source += pieces[random() % pieces.size()] + " ";
    ASSERT_EQ(lines(host_half(Outline(source))), lines(source)) << source;
    ASSERT_EQ(lines(device_lines(source)), lines(source)) << source;
  }
}

TEST(Headers, TellUsingALibraryFromIncludingIt) {
  EXPECT_EQ(
      unsupported_library(Outline("#include <cublas_v2.h>\n// cublasSgemm\nint cublas_like;")),
      std::nullopt);
  const Outline helpers(
      "#define CUBLAS_CHECK(call) call\nstatic cublasHandle_t cublasHandle;\n"
      "void cublasInit() { CUBLAS_CHECK(cublasSrot(cublasHandle)); }");
  EXPECT_EQ(unsupported_library(helpers, "cublasHandle_t h;"), "cuBLAS's cublasSrot");
  EXPECT_EQ(unsupported_library(helpers, "cublasHandle_t h;\n#define cublasSrot f"), std::nullopt);
  EXPECT_EQ(unsupported_library(Outline("at::cuda::CUDAGraph graph;")), "LibTorch's CUDAGraph");
  EXPECT_FALSE(unsupported_library(Outline("__global__ void k(const CUtensorMap map);")));
  EXPECT_TRUE(unsupported_library(Outline("__device__ __managed__ int count;")));
}

TEST(NameExpressions, ComeFromTheTagTypes) {
  const auto expression = [](const std::string& tag, const Words& overloaded = {}) {
    return name_expressions({{"_ZTS" + tag, true}, {"_ZTSSt9exception", true}}, overloaded).at(tag);
  };
  EXPECT_EQ(expression("Z1kIfLi4EEvPT_E17WarpmarkKernelTag"), "&k<float, 4>");
  EXPECT_EQ(expression("ZN12_GLOBAL__N_11kEPfE17WarpmarkKernelTag"), "&k");
  EXPECT_EQ(expression("Z1kE17WarpmarkKernelTag"), "&k");
  EXPECT_EQ(expression("Z1kPfiE17WarpmarkKernelTag", {"k"}),
            "static_cast<void (*)(float*, int)>(&k)");
  EXPECT_EQ(expression("N2ns21WarpmarkVariableTag_wE"), "&ns::w");
}

}  // namespace
}  // namespace warpmark
