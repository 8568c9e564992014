// What the machine does to a job is never the answer's verdict.

#include <csignal>
#include <future>

#include "sandbox/confinement/confinement.h"
#include "tests/evaluator/evaluation.h"
#include "tests/support/processes.h"

namespace warpmark {
namespace {

class MachineFaults : public Evaluation {
 protected:
  // A correct answer whose runner can be found by its name, and takes a while.
  static std::string findable() {
    return answer(std::string("#include <sys/prctl.h>\n#include <unistd.h>\n") + twice_kernel,
                  R"(prctl(PR_SET_NAME, "findable"); usleep(100'000);)" + launch_twice);
  }

  // The runner's id last, after those of its ancestors from the worker on.
  static std::vector<pid_t> wait_for_runner() {
    std::vector<pid_t> line;
    const auto deadline = Deadline::after_seconds(process_patience_s);
    while (line.empty() && !deadline.has_passed()) {
      for (const pid_t worker : children_of(getpid())) {
        for (const pid_t child : children_of(worker)) {
          std::string name;
          std::ifstream("/proc/" + std::to_string(child) + "/comm") >> name;
          if (name == "findable") line = {worker, child};
        }
      }
      usleep(2000);
    }
    return line;
  }

  Verdict judge_while(const std::function<void(const std::vector<pid_t>&)>& disturb) {
    auto verdict = std::async(std::launch::async, [&] { return judge(findable()); });
    disturb(wait_for_runner());
    return verdict.get();
  }
};

TEST_P(MachineFaults, AKilledRunnerOrWorkerCostsOnlyTime) {
  const Verdict quiet = judge(findable());
  ASSERT_EQ(name_of(quiet.status), "correct") << quiet.message;
  EXPECT_EQ(judge_while([](const auto& line) { kill(line.at(1), SIGKILL); }), quiet);
  EXPECT_EQ(judge_while([](const auto& line) { kill(line.at(0), SIGKILL); }), quiet);
}

TEST_P(MachineFaults, AnAnswerCannotPassItsOwnEndOffAsOne) {
  if (!available_layers().seccomp) GTEST_SKIP() << "this kernel has no seccomp";
  expect(answer("#include <csignal>\n#include <sys/resource.h>", R"(
           raise(SIGKILL); kill(getpid(), SIGSTOP); raise(SIGTSTP);
           const rlimit none{0, 0};
           TORCH_CHECK(setrlimit(RLIMIT_CPU, &none) == 0, "still here");)"),
         Status::runtime_error, "still here");
}

TEST_P(MachineFaults, EmulationDoesNotCountTowardsTheTimeout) {
  conditions.settings.timeout_s = 0.2;
  expect(answer("__global__ void slow(const float* in, float* out) {"
                " float v = in[blockIdx.x]; for (int i = 0; i < 20000; ++i) v = v * in[0] / in[0];"
                " if (threadIdx.x == 0) out[blockIdx.x] = 2 * in[blockIdx.x] + (v != v); }",
                "slow<<<n, 1>>>(in, out);"),
         Status::correct);
}

TEST_P(MachineFaults, AJudgeThatFallsSilentOnItsDeviceIsGivenUpAndThenTheDeviceIs) {
  use_problem(R"(
    #include <unistd.h>
    void declare(warpmark::Problem& problem) { problem.input("x", {10, 100}); }
    torch::Tensor forward(torch::Tensor x) { while (!x.is_meta()) pause(); return 2 * x; })");
  conditions.settings.timeout_s = 0.1;
  worker.emplace(KeptJudges::on_cards, SilenceLimit{0.3, /*holds_on_virtual_device=*/true});
  for (const char* message : {"no sign of life for 0.5 s", "no sign of life", "virtual has hung"}) {
    expect(answer(twice_kernel, launch_twice), Status::harness_error, message);
  }
}

INSTANTIATE_TEST_SUITE_P(Virtual, MachineFaults, testing::Values("virtual"));

}  // namespace
}  // namespace warpmark
