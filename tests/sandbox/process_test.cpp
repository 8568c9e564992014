#include "sandbox/processes/process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "core/support/files.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/machine_fault.h"
#include "tests/support/processes.h"

namespace warpmark {
namespace {

using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::Not;

class ConfinedCommand : public testing::Test {
 protected:
  CommandResult shell(const std::string& script, double timeout_s = 30) {
    return run_confined({"/bin/sh", "-c", script}, scratch.path(), confinement, timeout_s);
  }

  TemporaryFolder scratch;
  TemporaryFolder elsewhere;
  Confinement confinement{.may_start_processes = true};
};

TEST_F(ConfinedCommand, ReportsOutputAndExitStatus) {
  const CommandResult result = shell("echo out; echo error >&2; echo kept > file; exit 3");
  EXPECT_EQ(result.output, "out\nerror\n");
  EXPECT_EQ(result.status->describe(), "exited with status 3");
  EXPECT_EQ(read_file(scratch.path() / "file"), "kept\n");
}

TEST_F(ConfinedCommand, ThrowsWhenTheProgramCannotStart) {
  EXPECT_THROW(run_confined({"/bin/no-such-program"}, scratch.path(), {}, 30), std::runtime_error);
}

TEST_F(ConfinedCommand, InheritsNoEnvironmentAndNoDescriptor) {
  setenv("WARPMARK_API_KEY", "secret-value", 1);
  EXPECT_THAT(shell("env").output,
              testing::AllOf(HasSubstr("LC_ALL=C"), Not(HasSubstr("secret-value"))));
  unsetenv("WARPMARK_API_KEY");

  const OutputCapture file;
  const FileDescriptor inheritable(fcntl(file.descriptor(), F_DUPFD, 8));
  EXPECT_FALSE(shell("echo leaked >&" + std::to_string(inheritable.number())).succeeded());
  EXPECT_EQ(file.head(10), "");
}

TEST_F(ConfinedCommand, IsKilledWithItsChildrenAtTheDeadline) {
  const CommandResult result = shell("sleep 600 & echo $!; wait", 2);
  EXPECT_FALSE(result.status);
  EXPECT_TRUE(ends_soon(std::stoi(result.output)));
}

TEST_F(ConfinedCommand, ReportsTheSignalThatEndedIt) {
  EXPECT_EQ(shell("kill -ABRT $$").status->signal(), SIGABRT);
}

TEST_F(ConfinedCommand, IsNotChargedWhileItCannotRunNorBlamedForBeingKilled) {
  const auto signalled = [&](const std::vector<int>& signals) {
    const auto id_file = scratch.path() / "id";
    std::filesystem::remove(id_file);
    std::filesystem::remove(scratch.path() / "go");
    const std::jthread outsider([&] {
      ASSERT_TRUE(soon([&] { return std::filesystem::exists(id_file); }));
      for (const int signal : signals) {
        kill(std::stoi(read_file(id_file)), signal);
        write_file(scratch.path() / "go", "");
        if (signal == SIGSTOP) std::this_thread::sleep_for(std::chrono::seconds(2));
      }
    });
    return shell("echo $$ > new; mv new id; until [ -e go ]; do :; done", 1);
  };
  EXPECT_TRUE(signalled({SIGSTOP, SIGCONT}).succeeded());
  EXPECT_THROW(signalled({SIGKILL}), MachineFault);
  EXPECT_FALSE(shell("while :; do :; done", 0.2).status);
}

TEST(DeadlineDeathTest, StandsStillWhileTheProcessIsSuspended) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const auto deadline = Deadline::after_seconds(1.5);
    raise(SIGSTOP);
    _exit(deadline.has_passed() ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, WUNTRACED);
  std::this_thread::sleep_for(std::chrono::seconds(2));
  kill(child, SIGCONT);
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ConfinedCommand, IsKilledWithItsChildrenWhenItsCallerIs) {
  const auto id_file = scratch.path() / "id";
  const pid_t caller = fork();
  ASSERT_GE(caller, 0);
  if (caller == 0) _exit(shell("sleep 30 & echo $! > new; mv new id; wait").succeeded());
  const auto deadline = Deadline::after_seconds(10);
  while (!std::filesystem::exists(id_file) && !deadline.has_passed()) usleep(1000);
  kill(caller, SIGKILL);
  waitpid(caller, nullptr, 0);
  EXPECT_TRUE(ends_soon(std::stoi(read_file(id_file))));
}

TEST_F(ConfinedCommand, CannotStartProcessesWithoutLimit) {
  EXPECT_TRUE(shell("for i in $(seq 8); do sleep 0.3 & done; wait").succeeded());
  EXPECT_EQ(shell("for i in $(seq 40); do sleep 10 & done; wait").status->describe(),
            "was ended for running over 32 processes");
}

TEST_F(ConfinedCommand, CannotWriteWithoutLimit) {
  confinement.max_file_bytes = 4096;
  EXPECT_FALSE(shell("head -c 100000 /dev/urandom > big").succeeded());
  EXPECT_EQ(std::filesystem::file_size(scratch.path() / "big"), 4096U);
}

TEST_F(ConfinedCommand, ReachesOnlyTheFilesThatItWasGiven) {
  if (available_layers().landlock_abi == 0) GTEST_SKIP() << "this kernel has no Landlock";
  const std::string file = elsewhere.path() / "file";
  write_file(file, "private");
  EXPECT_THAT(shell("cat " + file).output, Not(HasSubstr("private")));
  confinement.readable = {file};
  EXPECT_EQ(shell("cat " + file).output, "private");
  EXPECT_FALSE(shell("echo changed > " + file).succeeded());
  EXPECT_FALSE(shell("rm -f " + file).succeeded());
  EXPECT_EQ(read_file(file), "private");
}

// Each check runs in a child, which exits with 0 if it holds once the child is confined.
class ConfinedProcessDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!available_layers().seccomp) GTEST_SKIP() << "this kernel has no seccomp";
  }

  static void expect_confined(bool (*holds)(), const Confinement& confinement = {}) {
    EXPECT_EXIT((confine_this_process(confinement), _exit(holds() ? 0 : 1)), ExitedWithCode(0), "");
  }
};

TEST_F(ConfinedProcessDeathTest, HasNoNetwork) {
  const auto has_no_socket = [] { return socket(AF_INET, SOCK_STREAM, 0) < 0 && errno == EPERM; };
  expect_confined(has_no_socket);
  expect_confined(has_no_socket, {.may_use_gpu = true});
}

TEST_F(ConfinedProcessDeathTest, KeepsTheSocketThatTheDriverNeeds) {
  expect_confined([] { return socket(AF_UNIX, SOCK_SEQPACKET, 0) >= 0; }, {.may_use_gpu = true});
}

TEST_F(ConfinedProcessDeathTest, CannotSignalItsParentOrLeaveItsGroup) {
  expect_confined([] { return kill(getppid(), 0) < 0 && kill(getpid(), 0) == 0 && setsid() < 0; });
}

TEST_F(ConfinedProcessDeathTest, StartsThreadsButNoProcesses) {
  expect_confined([] {
    bool ran = false;
    std::thread([&] { ran = true; }).join();
    return ran && fork() < 0;
  });
}

}  // namespace
}  // namespace warpmark
