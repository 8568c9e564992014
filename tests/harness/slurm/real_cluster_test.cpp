// Sweeps on the two-node Slurm that scripts/test-slurm starts.

#include <atomic>
#include <csignal>
#include <thread>

#include "core/support/text.h"
#include "tests/harness/slurm/terminal.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class RealSlurm : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("WARPMARK_TEST_SLURM") == nullptr) {
      GTEST_SKIP() << "it needs the Slurm cluster that scripts/test-slurm starts";
    }
    std::filesystem::create_directory(home);
  }
  void TearDown() override {
    is_over = true;
    if (HasFailure()) fmt::print("{}{}", log_of(0), log_of(1));
  }

  void write_sweep(const ChatServer& server, const std::string& rest) const {
    write_file(home / "s.toml",
               fmt::format("name = 'two nodes'\nmodel = 'openai-compatible:m'\nbase_url = '{}'\n"
                           "device = 'virtual'\nseed = 7\njobs = 1\nconcurrency = 1\njson = true\n"
                           "{}\npartition = 'pair'\ncpus = 1\n",
                           server.base_url(), rest));
  }

  std::string slurm(const std::string& command) const {
    const Printed printed = Terminal(home, command).wait();
    EXPECT_EQ(printed.exit_status, 0) << command << ": " << printed.error;
    return std::string(trim(printed.out));
  }
  std::string first_task() const {
    return std::string(first_line(slurm("squeue --noheader --format=%F"))) + "_0";
  }
  std::string field_of(const std::string& task, const std::string& field) const {
    return slurm(fmt::format("squeue --noheader --jobs={} --format={}", task, field));
  }
  // Slurm would keep a requeued task waiting for two minutes.
  void restart(Terminal& terminal, const std::string& task, const std::string& changes) const {
    terminal.run_until([&] { return field_of(task, "%T") == "PENDING"; });
    slurm(fmt::format("scontrol update JobId={} {} StartTime=now+3", task, changes));
  }
  std::string log_of(int task) const {
    return read_all_named(home, fmt::format("task-{}.log", task));
  }

  template <class Condition>
  void hold_request_while(Condition holds) const {
    const auto deadline = Deadline::after_seconds(process_patience_s);
    while (holds() && !is_over && !deadline.has_passed()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  TemporaryFolder folder;
  const std::filesystem::path home = folder.path() / "it's a folder";
  std::atomic<bool> is_over = false;
};

TEST_F(RealSlurm, APreemptedAndKilledTaskEndsWithTheScoresOfALocalRun) {
  // Task 0 has 1/19. Its second and fourth requests get no reply before the task is gone.
  std::atomic<int> requests = 0;
  std::atomic<int> released = 0;
  const ChatServer server([&](const ChatRequest& request) {
    const bool is_first_problem = to_lower(request.prompt()).find("relu") != std::string::npos;
    if (const int number = is_first_problem ? ++requests : 0; number == 2 || number == 4) {
      hold_request_while([&] { return released < number; });
    }
    return chat_completion(read_file(shared_path("examples/answers/level1") /
                                     (is_first_problem ? "019_good.cu" : "040_wrong.cu")));
  });
  write_sweep(server, "problems = '1/19,1/40'\nsamples = 3\n[slurm]\ntasks = 2\ntime = 30");

  Terminal terminal(home, "warpmark run s.toml --slurm");
  terminal.run_until(
      [&] { return requests == 2 && log_of(0).find("correct") != std::string::npos; });
  const std::string task = first_task();
  const std::string first_node = field_of(task, "%N");
  slurm("scontrol requeue " + task);
  restart(terminal, task, "ExcNodeList=" + first_node);
  released = 2;

  terminal.run_until([&] { return requests == 4; });
  EXPECT_NE(field_of(task, "%N"), first_node);
  slurm("scancel --full --signal=KILL " + task);
  const Printed killed = terminal.wait();
  released = 4;
  fmt::print("{}", killed.error);
  EXPECT_EQ(killed.exit_status, 3);
  EXPECT_THAT(killed.error, HasSubstr("task 0 did not finish"));

  const Printed resumed = Terminal(home, "warpmark run s.toml --slurm").wait();
  fmt::print("{}", resumed.error);
  ASSERT_EQ(resumed.exit_status, 0);
  EXPECT_THAT(resumed.error, HasSubstr("Tasks: 1."));
  // Only the two that were under way are asked twice.
  EXPECT_EQ(server.requests().size(), 6 + 2);

  const Printed local = Terminal(home, "warpmark run s.toml --db local.db").wait();
  EXPECT_EQ(scores_in(resumed), scores_in(local));
  EXPECT_EQ(resumed.json()["runs"][0]["statuses"]["correct"], 3);
  EXPECT_EQ(resumed.json()["runs"][0]["statuses"]["wrong_output"], 3);
}

TEST_F(RealSlurm, ATaskOutlivesItsTimeLimitAndCtrlCCancelsIt) {
  const ChatServer server([](const ChatRequest&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    return chat_completion("No code.");
  });
  // The warning is due at once.
  write_sweep(server, "problems = '1/19'\nsamples = 1000\n[slurm]\ntasks = 1\ntime = 2");

  Terminal terminal(home, "warpmark run s.toml --slurm");
  terminal.run_until([&] { return log_of(0).find("time limit is near") != std::string::npos; });
  restart(terminal, first_task(), "");
  const std::size_t asked_before = server.requests().size();
  terminal.run_until([&] { return server.requests().size() > asked_before + 2; });
  kill(terminal.id(), SIGINT);
  const Printed printed = terminal.wait();
  fmt::print("{}", printed.error);
  EXPECT_EQ(printed.exit_status, 3);
  EXPECT_EQ(slurm("squeue --noheader"), "");
  EXPECT_GT(printed.json()["runs"][0]["statuses"]["no_answer"], asked_before);
}

}  // namespace
}  // namespace warpmark
