#include "compiler/toolchain/compiler_exit.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

#include "core/support/files.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

const ExitStatus failed(W_EXITCODE(1, 0));

TEST(CompilerExit, ADriverWhoseCompilerWasKilledIsTheMachinesFault) {
  for (const std::string report :
       {"g++: fatal error: Killed signal terminated program cc1plus\ncompilation terminated.",
        "clang++: error: unable to execute command: Killed\n"
        "clang++: error: clang frontend command failed due to signal (use -v to see invocation)",
        "collect2: fatal error: ld terminated with signal 9 [Killed]",
        "nvcc error   : 'cicc' died due to signal 9 (Kill signal)"}) {
    EXPECT_THROW(throw_if_machine_failed({failed, report}), MachineFault) << report;
    // A source that prints these words, with #error or as a file's name, must still be refused.
    for (const std::string& forged :
         {"answer.cu:1:2: error: " + report, report + "\n:1:2: error: x"}) {
      EXPECT_NO_THROW(throw_if_machine_failed({failed, forged})) << forged;
      EXPECT_FALSE(is_repeatable({failed, forged}));
    }
  }
  EXPECT_TRUE(is_repeatable({failed, "answer.cu:3: error: expected ';'"}));
}

TEST(CompilerExit, ACrashIsNot) {
  EXPECT_NO_THROW(throw_if_machine_failed({ExitStatus(SIGSEGV)}));
  EXPECT_NO_THROW(throw_if_machine_failed(
      {failed, "g++: fatal error: Segmentation fault signal terminated program cc1plus"}));
}

TEST(CompilerExit, ASourceThatChangesUnderItIsTheMachinesFault) {
  const TemporaryFolder folder;
  write_file(folder.path() / "source", "text");
  const auto run = [&](const char* script) {
    return run_compiler({"/bin/sh", "-c", script}, folder.path(), {.may_start_processes = true},
                        30);
  };
  EXPECT_TRUE(run("cat source > object").succeeded());
  EXPECT_TRUE(run("[ -e tried ] || { touch tried; exit 1; }").succeeded());
  EXPECT_THROW(run(": > source"), MachineFault);
}

}  // namespace
}  // namespace warpmark
