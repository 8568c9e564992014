// The sandbox as a user meets it, through the real executable.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "core/support/text.h"
#include "results/store/store.h"
#include "tests/harness/command_line.h"

namespace warpmark {
namespace {

using testing::ExitedWithCode;
using testing::HasSubstr;

struct Behaviour {
  // Replaces the last statement of a correct answer.
  std::string code;
  Status status;
  std::string message_part;
};

// Every flood has an end, so that a broken guard fails the test and spares the machine.
const std::vector<Behaviour> behaviours{
    {"return y;", Status::correct},
    {"abort();", Status::runtime_error, "Aborted"},
    {"for (;;) pause();", Status::timeout},
    {R"(for (int i = 0; i < 4; ++i) TORCH_CHECK(fork() < 0, "forked"); return y;)",
     Status::correct},
    {"for (int i = 0; i < 400; ++i) std::thread(pause).detach(); for (;;) pause();",
     Status::runtime_error, "was ended for running over 256 threads"},
    {"return y;", Status::correct},
    {"static std::string hoard; hoard.resize(600 << 20, 'x'); for (;;) pause();",
     Status::runtime_error, "was ended for holding over 512 MiB of host memory"},
    {R"(const std::string line(1 << 20, 'x');
        for (int i = 0; i < 100; ++i) TORCH_CHECK(write(1, line.data(), line.size()) > 0, "full");
        return y;)",
     Status::runtime_error, "full"},
    {"return y;", Status::correct}};

class ContainmentDeathTest : public CommandLine {
 protected:
  // Runs in a child, since what it does to its process cannot be undone.
  static void in_child(const std::function<void()>& checks) {
    EXPECT_EXIT((checks(), _exit(report_failures())), ExitedWithCode(0), "");
  }

  // GoogleTest is silent in such a child, and shows only what it writes to standard error.
  static int report_failures() {
    const auto* result = testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result->total_part_count(); ++i) std::cerr << result->GetTestPartResult(i);
    return HasFailure() ? 1 : 0;
  }

  void sweep_all_behaviours() {
    std::filesystem::create_directory(folder.path() / "level1");
    for (char letter = 'a'; const Behaviour& behaviour : behaviours) {
      write_file(folder.path() / "level1" / (std::string("019_") + letter++ + ".cu"),
                 "#include <unistd.h>\n#include <thread>\n" +
                     replace_all(example("level1/019_good.cu"), "return y;", behaviour.code));
    }
    const Printed printed = warpmark(
        "run --name mixed --model dir:. --device virtual --problems 1/19 --dim dim=64 --jobs 3 "
        "--timeout 8 --samples " +
        std::to_string(behaviours.size()));
    ASSERT_EQ(printed.exit_status, 0) << printed.error;
    const Store store(folder.path() / "warpmark.db", Store::Access::read_only);
    for (int sample = 0; const Behaviour& behaviour : behaviours) {
      const Verdict verdict =
          store.attempt({store.runs().at(0).id, "1/19", sample++}).judgement.value().verdict;
      EXPECT_EQ(name_of(verdict.status), name_of(behaviour.status)) << behaviour.code;
      EXPECT_THAT(verdict.message, HasSubstr(behaviour.message_part));
    }
  }
};

TEST_F(ContainmentDeathTest, AMixedSweepJudgesEveryAnswerAndLeavesNoProcess) {
  if (!available_layers().seccomp) GTEST_SKIP() << "this kernel has no seccomp";
  in_child([&] {
    const rlimit resident{512 << 20, 512 << 20};
    ASSERT_EQ(setrlimit(RLIMIT_RSS, &resident), 0);
    // Whatever outlives its parent becomes a child of this process.
    ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    sweep_all_behaviours();
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a process was left behind";
  });
}

// From here on the kernel answers as one without Landlock, seccomp or namespaces does.
void take_layers_away() {
  constexpr unsigned landlock_create_ruleset = 444;
  std::array<sock_filter, 9> program{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, landlock_create_ruleset, 5, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_seccomp, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_SECCOMP, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{program.size(), program.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

TEST_F(ContainmentDeathTest, WithNoLayerAnswersRunOnlyIfTheUserOptsOut) {
  if (!available_layers().seccomp) GTEST_SKIP() << "this kernel has no seccomp";
  write_file(folder.path() / "answer.cu", example("level1/019_good.cu"));
  in_child([&] {
    take_layers_away();
    const std::string eval = "eval 1/19 answer.cu --device virtual";
    expect_usage_error(eval, "--allow-unconfined");
    expect_usage_error("demo", "--allow-unconfined");
    expect_usage_error("run --name n --model dir:. --problems 1/19", "--allow-unconfined");
    EXPECT_FALSE(std::filesystem::exists(folder.path() / "warpmark.db"));
    EXPECT_EQ(warpmark("problems list 1/19").exit_status, 0);
    EXPECT_EQ(warpmark(eval + " --allow-unconfined").exit_status, 0);

    const Printed doctor = warpmark("doctor --device virtual");
    EXPECT_EQ(doctor.exit_status, 3);
    for (const char* line :
         {"landlock +missing", "seccomp +missing", "namespaces +missing", "failed +sandbox"}) {
      EXPECT_THAT(doctor.out, testing::ContainsRegex(line));
    }
    EXPECT_THAT(doctor.out, testing::Not(HasSubstr("self_test")));
  });
}

}  // namespace
}  // namespace warpmark
