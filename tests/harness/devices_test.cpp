// Lists of devices, from their names to a sweep on several.

#include "harness/judging/devices.h"
#include "harness/arguments/device_list.h"
#include "results/store/store.h"
#include "tests/harness/command_line.h"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(DeviceList, TakesRangesAndListsOfOneKind) {
  EXPECT_THAT(parse_device_list("cuda:4,0-1, cuda:1"), ElementsAre("cuda:4", "cuda:0", "cuda:1"));
  EXPECT_THAT(parse_device_list("virtual:0-1"), ElementsAre("virtual:0", "virtual:1"));
  for (const char* text : {"", "cuda", "cuda:", "cuda:3-1", "cuda:-1", "cuda:0,", "cuda:0-128",
                           "cuda:0-1-2", "cuda:0,virtual:1", "virtual,virtual", "0-3"}) {
    EXPECT_THROW(parse_device_list(text), UsageError) << text;
  }
}

TEST(DeviceList, RefusesCardsOfDifferentKinds) {
  const std::vector<DeviceInfo> cards{{"cuda:0", {"A"}}, {"cuda:1", {"B"}}, {"cuda:2", {"A"}}};
  EXPECT_THAT([&] { check_same_kind(cards); },
              testing::ThrowsMessage<UsageError>(
                  HasSubstr("--device cuda:0,cuda:2 (A) or --device cuda:1 (B)")));
}

TEST(DeviceList, ARunResumesOnAnyCardOfItsKind) {
  const auto on = [](const std::string& device, const std::string& kind) {
    return RunSpec{.settings = {.device = device, .gpu = kind}, .device_info = {device, {kind}}};
  };
  EXPECT_THAT(resume_conflicts(on("cuda:0", "A"), on("cuda:5", "A")), ElementsAre());
  EXPECT_THAT(resume_conflicts(on("cuda:0", "A"), on("cuda:0", "B")),
              testing::Contains(HasSubstr("GPU name")));
  EXPECT_THAT(resume_conflicts(on("cuda:0", "A"), on("virtual", "A")),
              ElementsAre(HasSubstr("device was")));
}

using SeveralDevices = CommandLine;

TEST_F(SeveralDevices, ShareASweepThatResumesOnOthers) {
  const std::string good = example("level1/019_good.cu");
  const std::vector<std::string> answers{
      good, good, "torch::Tensor forward(torch::Tensor x) { undeclared; }",
      "#include <torch/extension.h>\n__global__ void k(float* p) { *p = 1; }\n"
      "torch::Tensor forward(torch::Tensor x) { k<<<1, 1>>>(nullptr); return x; }"};
  std::filesystem::create_directory(folder.path() / "level1");
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const std::string name = "level1/019_" + std::to_string(i) + ".cu";
    write_file(folder.path() / name, answers[i]);
  }
  const std::string run = "run --name r --model dir:. --problems 1/19 --samples 4 --json --device ";
  const Printed printed = warpmark(run + "virtual:1-3");
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_THAT(printed.error, testing::Not(HasSubstr("Retired")));

  const Store store(folder.path() / "warpmark.db", Store::Access::read_only);
  std::vector<std::string> statuses;
  for (int sample = 0; sample < 4; ++sample) {
    const Judgement judgement =
        store.attempt({store.runs()[0].id, "1/19", sample}).judgement.value();
    statuses.push_back(name_of(judgement.verdict.status));
    EXPECT_THAT(judgement.device_info.device,
                testing::MatchesRegex(sample == 2 ? "virtual" : "virtual:[1-3]"));
  }
  EXPECT_THAT(statuses, ElementsAre("correct", "correct", "compile_error", "runtime_error"));
  EXPECT_EQ(warpmark(run + "virtual:7").out, printed.out);
}

TEST_F(SeveralDevices, APythonAnswerThatDoesNotCompileTakesNone) {
  if (!has_python_worker()) GTEST_SKIP() << "this build has no Python";
  std::filesystem::create_directories(folder.path() / "kb/KernelBench/level1");
  std::filesystem::copy(shared_path("examples/python/problem.py"),
                        folder.path() / "kb/KernelBench/level1/19_Softsign.py");
  std::string answer = read_file(shared_path("examples/python/answer.py"));
  answer.replace(answer.find("threadIdx"), 6, "thraed");
  write_file(folder.path() / "level_1_problem_19_sample_0_kernel.py", answer);
  const Printed printed =
      warpmark("run --name r --model dir:. --kernelbench kb --problems 1/19 --device virtual:0");
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  const Json turn = warpmark("show r 1/19 --json").json()["turns"][0];
  EXPECT_EQ(turn["status"], "compile_error");
  EXPECT_EQ(turn["device"]["device"], "virtual");
}

}  // namespace
}  // namespace warpmark
