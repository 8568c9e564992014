#include "compiler/plan/extension_flags.h"

#include <gmock/gmock.h>

namespace warpmark {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using Flags = std::vector<std::string>;

ExtensionFlags read_cuda(const Flags& flags) {
  return std::get<ExtensionFlags>(read_flags({.cuda_source = ";", .cuda_flags = flags}));
}

std::string refusal(const Flags& cpp_flags, const Flags& cuda_flags) {
  const auto read =
      read_flags({.cuda_source = ";", .cpp_flags = cpp_flags, .cuda_flags = cuda_flags});
  return std::holds_alternative<Verdict>(read) ? std::get<Verdict>(read).message : "";
}

TEST(ExtensionFlags, PassOnNothingThatTheyDoNotKnow) {
  const ExtensionFlags flags =
      read_cuda({"", "-", "--", "-O3", "-arch=sm_70", "-lineinfo", "-Xcompiler", "-fopenmp",
                 "-Xptxas -v", "-I/some/folder", "--pre-include=notes.h", "-lcublas"});
  EXPECT_EQ(flags.device_options, read_cuda({}).device_options);
  EXPECT_EQ(flags.cuda_macros, "");
}

TEST(ExtensionFlags, KeepThoseThatChangeArithmetic) {
  EXPECT_THAT(
      read_cuda({"-O3 -use_fast_math", "--fmad", "false", "-ftz=1", "-maxrregcount=999"})
          .device_options,
      IsSupersetOf({"--use_fast_math", "--fmad=false", "--ftz=true", "--maxrregcount=255"}));
}

TEST(ExtensionFlags, TurnMacrosIntoSourceText) {
  const ExtensionFlags flags =
      read_cuda({"-DA", "-D", "B=2", "-D'C(x)=x + 1'", "-U__CUDA_NO_HALF_OPERATORS__"});
  EXPECT_EQ(flags.cuda_macros,
            "#define A 1\n#define B 2\n#define C(x) x + 1\n#undef __CUDA_NO_HALF_OPERATORS__\n");
  EXPECT_THAT(flags.device_options, Not(Contains(HasSubstr("NO_HALF_OPERATORS"))));
  EXPECT_THAT(flags.device_options, Contains(HasSubstr("NO_HALF_CONVERSIONS")));
}

TEST(ExtensionFlags, FailWhereTheRealCompilersDo) {
  EXPECT_THAT(refusal({"--use_fast_math"}, {}), HasSubstr("belongs in extra_cuda_cflags"));
  EXPECT_THAT(refusal({"-std=c++14"}, {}), HasSubstr("need C++17"));
  EXPECT_THAT(refusal({}, {"-ffast-math"}), HasSubstr("unknown to nvcc"));
  EXPECT_THAT(refusal({}, {"--fmad=maybe"}), HasSubstr("true or false"));
  EXPECT_THAT(refusal({}, {"-D'A=1\nint b;'"}), HasSubstr("is not a macro"));
  EXPECT_EQ(refusal({"-std=c++14", "-std=c++17", "-ffast-math", "-lineinfo"}, {"-std=c++20"}), "");
}

}  // namespace
}  // namespace warpmark
