// The fork server's watch over runners. Each flood is small, and stops by itself.

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>
#include <thread>

#include "sandbox/processes/fork_server.h"
#include "tests/sandbox/fork_server_fixture.h"
#include "tests/sandbox/trial.h"

namespace warpmark {
namespace {

constexpr UsageLimits limits{.max_memory_bytes = 32 << 20, .max_threads = 8, .max_processes = 4};

void hold_memory(int sharing) {
  constexpr std::size_t bytes = 2 * limits.max_memory_bytes;
  void* memory = mmap(nullptr, bytes, PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  std::memset(memory, 1, bytes);
}

void obey(const std::string& /*role*/, const Channel& channel) {
  const Json order = std::get<Message>(channel.receive()).body;
  if (order == "private") hold_memory(MAP_PRIVATE);
  if (order == "shared") hold_memory(MAP_SHARED);
  for (std::size_t i = 0; order == "threads" && i < limits.max_threads; ++i) {
    std::thread(pause).detach();
  }
  if (order == "orphaned") {
    std::thread([] {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      hold_memory(MAP_PRIVATE);
      pause();
    }).detach();
    syscall(SYS_exit, 0);
  }
  if (order == "processes") {
    confine_this_process({.may_start_processes = true});
    // Each leaves an orphan behind.
    for (std::size_t i = 0; i < limits.max_processes; ++i) {
      if (fork() == 0) _exit(fork() == 0 ? pause() : 0);
      wait(nullptr);
    }
  }
  if (order == "child's memory" && fork() == 0) hold_memory(MAP_PRIVATE);
  channel.send("done");
  pause();
}

class Usage : public WithForkServer {
 protected:
  Usage() : WithForkServer(obey, limits) {}

  std::string end_of_runner(const char* order) const {
    const ForkedChild child(requests, runner_role);
    child.channel().send(order);
    const auto status = child.wait(Deadline::after_seconds(10));
    return status ? status->describe() : "still runs";
  }

  bool survives(const char* role, const char* order) const {
    const ForkedChild child(requests, role);
    child.channel().send(order);
    child.channel().receive();
    return !child.wait(Deadline::after_seconds(0.1));
  }
};

TEST_F(Usage, ARunnerOverALimitIsEndedWithTheReason) {
  for (const char* order : {"private", "shared", "orphaned"}) {
    EXPECT_EQ(end_of_runner(order), "was ended for holding over 32 MiB of host memory") << order;
  }
  EXPECT_EQ(end_of_runner("threads"), "was ended for running over 8 threads");
}

TEST_F(Usage, CountsWhatARunnerStarts) {
  if (access("/proc/thread-self/children", R_OK) != 0) GTEST_SKIP() << "/proc lists no children";
  EXPECT_EQ(end_of_runner("processes"), "was ended for running over 4 processes");
  EXPECT_EQ(end_of_runner("child's memory"), "was ended for holding over 32 MiB of host memory");
}

TEST_F(Usage, AModestRunnerAndAnyJudgeAreLeftAlone) {
  EXPECT_TRUE(survives(runner_role, "nothing"));
  EXPECT_TRUE(survives(judge_role, "private"));
  EXPECT_TRUE(survives(judge_role, "threads"));
}

}  // namespace
}  // namespace warpmark
