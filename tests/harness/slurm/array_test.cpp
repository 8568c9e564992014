// `run --slurm` through the real executable, with stand-ins for Slurm's commands.

#include <csignal>
#include <mutex>
#include <semaphore>

#include "core/support/text.h"
#include "tests/harness/slurm/terminal.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

// The array is in the queue while the file `queued` exists, and the test runs its tasks.
class SlurmArray : public testing::Test {
 protected:
  SlurmArray() {
    fs::create_directories(home / "bin");
    add_program("sbatch", R"sh(if [ -e refusal ]; then cat refusal >&2; exit 1; fi
env | grep SBATCH_ >environment; printf '%s\n' "$@" >arguments; echo >>submissions; touch queued; echo '77;cluster')sh");
    add_program("squeue", R"sh(if [ -e down ]; then echo 'no controller' >&2; exit 1; fi
if [ -e queued ]; then echo 'task|77|PENDING|Resources'; fi)sh");
    add_program("scancel", R"sh(echo "$@" >cancelled; rm queued)sh");
    add_program("scontrol", R"sh(echo "$@" >requeued)sh");
    write_sweep("", "tasks = 2");
  }
  ~SlurmArray() override { replies.release(1000); }

  void add_program(const std::string& name, const std::string& body) const {
    write_file(home / "bin" / name, "#!/bin/sh\n" + body + "\n");
    fs::permissions(home / "bin" / name, fs::perms::owner_all);
  }

  void write_sweep(const std::string& top, const std::string& slurm,
                   const std::string& device = "virtual") const {
    write_file(home / "s.toml",
               fmt::format("name = \"it's $(a) %j/sweep\"\nproblems = '1/19'\nsamples = 4\n"
                           "json = true\ndevice = '{}'\n{}\n[[models]]\n"
                           "model = 'openai-compatible:m'\nbase_url = '{}'\n"
                           "prices = {{ input = 1, output = 1 }}\n[slurm]\n{}\n",
                           device, top, server.base_url(), slurm));
  }

  std::string run_line(const std::string& flags) const {
    return fmt::format("WARPMARK_API_KEY={} warpmark run s.toml {}", api_key, flags);
  }
  Printed run(const std::string& flags) const { return Terminal(home, run_line(flags)).wait(); }
  void submit(const std::string& flags = "") const {
    const Printed printed = run("--slurm --detach " + flags);
    ASSERT_THAT(printed.error, HasSubstr("Submitted the Slurm job array 77"));
    EXPECT_EQ(printed.exit_status, 3);
  }

  std::vector<std::string> arguments() const {
    return split(trim(read_file(home / "arguments")), '\n');
  }
  std::size_t submissions() const {
    return fs::exists(home / "submissions") ? fs::file_size(home / "submissions") : 0;
  }
  std::string task_line(int task) const {
    return fmt::format("WARPMARK_API_KEY={} SLURM_ARRAY_JOB_ID=77 SLURM_ARRAY_TASK_ID={} sh {}",
                       api_key, task, shell_quoted(arguments().back()));
  }
  int run_task(int task) const { return Terminal(home, task_line(task)).wait().exit_status; }
  void end_array() const { fs::remove(home / "queued"); }
  void run_array() const {
    for (const int task : {0, 1}) EXPECT_EQ(run_task(task), 0) << log_of(task);
    end_array();
  }
  std::string log_of(int task) const {
    return read_all_named(home, fmt::format("task-{}.log", task));
  }
  void hold_replies_after(int count) {
    while (replies.try_acquire()) {
    }
    replies.release(count);
  }

  void reply_with(const std::string& text) {
    const std::scoped_lock lock(reply_mutex);
    reply = text;
  }

  const std::string api_key = "sk-test-0123456789";
  TemporaryFolder folder;
  const fs::path home = folder.path() / "a b'$(c)%d";
  std::mutex reply_mutex;
  std::string reply = "No code.";
  std::counting_semaphore<> replies{1000};
  ChatServer server{[this](const ChatRequest&) {
    replies.acquire();
    const std::scoped_lock lock(reply_mutex);
    return chat_completion(reply);
  }};
};

TEST_F(SlurmArray, AsksFromTheNodesWithOneSeedAndWritesNoKey) {
  write_sweep("turns = 2\nfeedback = ['none', 'execution']", "tasks = 2");
  Terminal terminal(home, run_line("--slurm"));
  terminal.run_until_it_says("Waiting for the array");
  const std::string sweep = read_file(home / "s.toml");
  write_file(home / "s.toml", "edited while the tasks wait");
  for (const int task : {0, 1}) EXPECT_EQ(run_task(task), 0) << log_of(task);
  for (const auto& entry : fs::recursive_directory_iterator(home)) {
    if (entry.is_regular_file()) EXPECT_THAT(read_file(entry), Not(HasSubstr(api_key)));
  }
  end_array();
  const Printed printed = terminal.wait();
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_EQ(server.requests().size(), 4 * 3);

  write_file(home / "s.toml", sweep);
  EXPECT_EQ(scores_in(printed), scores_in(run("--db local.db")));
  EXPECT_EQ(scores_in(printed), scores_in(run("--slurm")));
  EXPECT_EQ(submissions(), 1);
}

TEST_F(SlurmArray, EvaluatesWhatWasGeneratedAndThenJudgesItAgain) {
  reply_with(read_file(shared_path("examples/answers/level1/019_good.cu")));
  ASSERT_EQ(run("--samples 2 --generate-only --size small --gpu H100").exit_status, 0);
  submit("--evaluate-only");
  run_array();
  const Printed printed = run("--evaluate-only --slurm");
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_EQ(printed.json()["runs"][0]["statuses"]["correct"], 2);

  write_file(home / "s.toml",
             "name = 'again'\nanswers_from = \"it's $(a) %j/sweep\"\njson = true\n"
             "device = 'virtual'\nprotocol = 'kernelbench'");
  submit();
  run_array();
  const Printed again = run("--slurm");
  ASSERT_EQ(again.exit_status, 0) << again.error;
  EXPECT_EQ(again.json()["runs"][0]["statuses"]["correct"], 2);
  EXPECT_EQ(server.requests().size(), 2);
}

TEST_F(SlurmArray, KeepsFromSbatchTheVariablesThatWouldHideTheArray) {
  Terminal(home,
           "SBATCH_CLUSTERS=far SBATCH_WAIT=1 SBATCH_ACCOUNT=lab " + run_line("--slurm --detach"))
      .wait();
  EXPECT_THAT(read_file(home / "environment"),
              testing::AllOf(HasSubstr("SBATCH_ACCOUNT=lab"),
                             testing::Not(testing::ContainsRegex("SBATCH_(CLUSTERS|WAIT)"))));
}

TEST_F(SlurmArray, PassesTheTableToSbatch) {
  write_sweep("",
              "tasks = 9\npartition = 'gpu'\ngpus = 2\ngpu_type = 'h100'\ntime = "
              "'1-12'\ntasks_at_once = 3\n"
              "options = ['--comment a; b']",
              "auto");
  submit();
  EXPECT_THAT(arguments(),
              IsSupersetOf({"--array=0,1,2,3%3", "--partition=gpu", "--gres=gpu:h100:2",
                            "--cpus-per-task=8", "--time=1-12", "--comment=a; b", "--requeue"}));
}

TEST_F(SlurmArray, AttachesAfterAClosedTerminalAndOutlastsASilentController) {
  Terminal first(home, run_line("--slurm"));
  first.run_until_it_says("Waiting for the array");
  kill(first.id(), SIGHUP);
  first.wait();
  EXPECT_THAT(run("").error, HasSubstr("has a Slurm array that is not merged yet"));
  write_file(home / "down", "");
  EXPECT_THAT(run("--slurm").error, HasSubstr("no controller"));
  fs::remove(home / "down");

  Terminal second(home, run_line("--slurm"));
  second.run_until_it_says("Attached to the Slurm job array 77");
  write_file(home / "down", "");
  second.run_until_it_says("Waiting for Slurm");
  run_array();
  fs::remove(home / "down");
  EXPECT_EQ(second.wait().exit_status, 0) << second.error();
  EXPECT_EQ(submissions(), 1);
}

TEST_F(SlurmArray, CancelsOnCtrlCAndThenSubmitsOnlyWhatIsLeft) {
  Terminal terminal(home, run_line("--slurm"));
  terminal.run_until_it_says("Waiting for the array");
  EXPECT_EQ(run_task(0), 0);
  kill(terminal.id(), SIGINT);
  const Printed printed = terminal.wait();
  EXPECT_EQ(printed.exit_status, 3);
  EXPECT_THAT(printed.error, HasSubstr("cancelled; the same command resumes"));
  EXPECT_EQ(printed.json()["runs"][0]["statuses"]["no_answer"], 2);
  EXPECT_THAT(read_file(home / "cancelled"), HasSubstr("--name=it_s"));

  EXPECT_THAT(run("--slurm --protocol kernelbench").error, HasSubstr("was started differently"));
  submit();
  EXPECT_THAT(arguments(), Contains("--array=1"));
  EXPECT_EQ(run_task(1), 0) << log_of(1);
  end_array();
  EXPECT_EQ(run("--slurm").exit_status, 0);
  EXPECT_EQ(server.requests().size(), 4);
}

TEST_F(SlurmArray, AKilledTaskResumesWithoutSharedMemory) {
  // One request at a time for each task.
  submit("--concurrency 2");
  hold_replies_after(1);
  {
    Terminal task(home, task_line(0));
    task.run_until([&] { return server.requests().size() == 2; });
  }
  EXPECT_NE(read_all_named(home, "task-0.db-wal"), "");
  EXPECT_EQ(read_all_named(home, "task-0.db-shm"), "");
  replies.release(100);
  run_array();
  EXPECT_EQ(run("--slurm").exit_status, 0);
  EXPECT_EQ(server.requests().size(), 4 + 1);
}

TEST_F(SlurmArray, ATaskNearItsTimeLimitAsksToBeRequeued) {
  submit("--concurrency 2");
  hold_replies_after(1);
  Terminal task(home, task_line(0));
  task.run_until([&] { return server.requests().size() == 2; });
  kill(task.id(), SIGUSR1);
  task.run_until([&] { return log_of(0).find("Waiting for the replies") != std::string::npos; });
  replies.release(100);
  EXPECT_EQ(task.wait().exit_status, 3);
  EXPECT_EQ(read_file(home / "requeued"), "requeue 77_0\n");
  run_array();
  EXPECT_EQ(run("--slurm").exit_status, 0);
  EXPECT_EQ(server.requests().size(), 4);
}

TEST_F(SlurmArray, ATaskOnAnotherKindOfGpuBuysNothingAndSaysWhy) {
  Terminal terminal(home, run_line("--slurm"));
  terminal.run_until_it_says("Waiting for the array");
  fs::create_symlink("Other", fs::path(arguments().back()).parent_path() / "gpu");
  EXPECT_EQ(run_task(0), 2);
  end_array();
  const Printed printed = terminal.wait();
  EXPECT_EQ(printed.exit_status, 3);
  EXPECT_THAT(printed.error, HasSubstr("other tasks have the Other"));
  EXPECT_THAT(printed.error, HasSubstr("task 1 did not finish: it left no log"));
  EXPECT_EQ(server.requests().size(), 0);
}

TEST_F(SlurmArray, RefusesBeforeSubmitting) {
  const auto refusal = [&](const std::string& flags) {
    const Printed printed = run(flags);
    EXPECT_EQ(printed.exit_status, 2) << flags;
    return printed.error;
  };
  EXPECT_THAT(refusal("--slurm --max-cost 5"), HasSubstr("tasks cannot see what the others spend"));
  EXPECT_THAT(refusal("--slurm --generate-only --size small --gpu H100"), HasSubstr("no cluster"));
  EXPECT_THAT(refusal("--slurm --api-key-variable UNSET_KEY"), HasSubstr("UNSET_KEY"));
  EXPECT_THAT(refusal("--detach"), HasSubstr("needs --slurm"));
  write_file(home / "refusal", "sbatch: error: invalid partition");
  EXPECT_THAT(refusal("--slurm"), HasSubstr("invalid partition"));
  EXPECT_EQ(submissions(), 0);
  EXPECT_TRUE(fs::is_empty(home / "warpmark.db-slurm"));
}

}  // namespace
}  // namespace warpmark
