#include "compiler/toolchain/ptxas_report.h"

#include <gmock/gmock.h>

#include "compiler/compiler.h"
#include "compiler/toolchain/manifest.h"
#include "core/support/files.h"

namespace warpmark {
namespace {

using testing::FieldsAre;
using testing::Pair;

TEST(PtxasReport, GivesEachKernelItsOwnFiguresAndItsCalleesSpills) {
  const char* log = R"(ptxas info    : 0 bytes gmem, 40 bytes cmem[3]
ptxas info    : Compiling entry function 'k' for 'sm_80'
ptxas info    : Function properties for k
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 4 registers, used 0 barriers, 352 bytes cmem[0]
ptxas info    : Compiling entry function 'kk' for 'sm_80'
ptxas info    : Function properties for kk
    256 bytes stack frame, 24 bytes spill stores, 40 bytes spill loads
ptxas info    : Used 32 registers, used 2 barriers, 272 bytes cumulative stack size, 400 bytes smem
ptxas info    : Function properties for _Z1fPfi
    16 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads)";
  const char* ptx =
      ".visible .entry k()\n{\n}\n"
      ".visible .entry kk(\n.param .u64 p\n)\n.maxntid 128, 2, 1\n.minnctapersm 2\n{\n}";
  EXPECT_THAT(read_ptxas_report(log, ptx),
              testing::ElementsAre(Pair("k", FieldsAre(4, 0, 0, 0, 0, 0, 0)),
                                   Pair("kk", FieldsAre(32, 2, 400, 272, 28, 48, 256))));
}

TEST(PtxasReport, ComesWithWhatNvrtcCompiles) {
  const TemporaryFolder cache;
  const Manifest manifest = read_manifest(Compiler(cache.path()).compile_trial_kernel(90));
  EXPECT_THAT(manifest.kernels.at("_Z5trialPf").registers_per_thread,
              testing::AllOf(testing::Ge(4), testing::Le(32)));
}

}  // namespace
}  // namespace warpmark
