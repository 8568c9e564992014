// A judge that takes one job after another, as it does on a card.

#include <unistd.h>

#include <csignal>

#include "core/support/locations.h"
#include "tests/evaluator/evaluation.h"
#include "tests/support/processes.h"

namespace warpmark {
namespace {

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::ifstream list("/proc/" + std::to_string(parent) + "/task/" + std::to_string(parent) +
                     "/children");
  for (pid_t child = 0; list >> child;) children.push_back(child);
  return children;
}

// The judges and runners of this test's workers.
std::vector<pid_t> grandchildren() {
  std::vector<pid_t> all;
  for (const pid_t worker : children_of(getpid())) {
    for (const pid_t child : children_of(worker)) all.push_back(child);
  }
  return all;
}

class KeptJudge : public Evaluation {
 protected:
  Verdict judge_example(const Worker& by, const std::string& id, const std::string& file) const {
    return by.evaluate(catalog.find(id), read_file(shared_path("examples/answers") / file),
                       conditions.settings, conditions.device.gpu);
  }

  Verdict judge_relu() const { return judge_example(keeping, "1/19", "level1/019_good.cu"); }

  Catalog catalog = Catalog::built_in();
  Worker keeping{KeptJudges::everywhere};
};

TEST_P(KeptJudge, GivesTheVerdictsOfANewOne) {
  const std::vector<std::pair<std::string, std::string>> examples{{"1/19", "level1/019_good.cu"},
                                                                  {"1/40", "level1/040_wrong.cu"},
                                                                  {"2/40", "level2/040_good.cu"},
                                                                  {"1/19", "level1/019_good.cu"}};
  const auto judge_all = [&](bool is_kept) {
    std::vector<Verdict> verdicts;
    for (const auto& [id, file] : examples) {
      Verdict verdict =
          is_kept ? judge_example(keeping, id, file) : judge_example(Worker(), id, file);
      if (!is_virtual()) {
        EXPECT_EQ(verdict.card_use.value().earlier_jobs, is_kept ? std::ssize(verdicts) : 0);
        EXPECT_THAT(std::exchange(verdict.timing, {}).value_or(Timing()).flags, testing::IsEmpty());
      }
      verdicts.push_back(verdict);
    }
    return verdicts;
  };
  const std::vector<Verdict> wanted = judge_all(/*is_kept=*/false);
  EXPECT_EQ(judge_all(/*is_kept=*/true), wanted);
  EXPECT_EQ(name_of(wanted[0].status), "correct");
  EXPECT_EQ(name_of(wanted[1].status), "wrong_output");
}

WARPMARK_ON_BOTH_DEVICES(KeptJudge);

// A card's worker also has a child that keeps the driver started.
using KeptJudgeProcess = KeptJudge;

TEST_P(KeptJudgeProcess, TakesTheNextJobAndLeavesWhenNoneComes) {
  // It waits only a moment, which a busy machine may let pass.
  const auto is_kept_once = [&] {
    judge_relu();
    const std::vector<pid_t> first = grandchildren();
    judge_relu();
    const std::vector<pid_t> second = grandchildren();
    return !first.empty() && !second.empty() && first.front() == second.front();
  };
  EXPECT_TRUE(is_kept_once() || is_kept_once() || is_kept_once());
  EXPECT_TRUE(soon([] { return grandchildren().empty(); }));
  EXPECT_EQ(name_of(judge_relu().status), "correct");
}

TEST_P(KeptJudgeProcess, ThatDiesIsReplaced) {
  judge_relu();
  for (const pid_t process : grandchildren()) kill(process, SIGKILL);
  EXPECT_EQ(name_of(judge_relu().status), "correct");
}

TEST_P(KeptJudgeProcess, IsNotKeptAfterAUsersProblemOrAFault) {
  const auto& [settings, device] = conditions;
  EXPECT_EQ(
      keeping.evaluate(problem, answer(twice_kernel, launch_twice), settings, device.gpu).status,
      Status::correct);
  EXPECT_THAT(grandchildren(), testing::IsEmpty());
  EXPECT_EQ(
      keeping.evaluate(catalog.find("1/19"), answer("", "abort();"), settings, device.gpu).status,
      Status::runtime_error);
  EXPECT_THAT(grandchildren(), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Virtual, KeptJudgeProcess, testing::Values("virtual"));

}  // namespace
}  // namespace warpmark
