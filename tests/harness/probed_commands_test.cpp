// What the size `probed` changes in prompts, commands and stored runs.

#include "core/support/text.h"
#include "harness/prompting/prompt.h"
#include "tests/harness/command_line.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::Not;

class ProbedCommands : public CommandLine {
 protected:
  ProbedCommands() {
    std::filesystem::create_directories(folder.path() / "answers/level1");
    write_file(folder.path() / "answers/level1/019.cu", example("level1/019_good.cu"));
  }

  Json stored_run(const std::string& name) {
    return warpmark("score --json " + name).json()["runs"][0];
  }

  const std::string run = "run --model dir:answers --problems 1/19 --device virtual ";
};

TEST_F(ProbedCommands, PromptsShowTheFullShapesAndThenTheReducedOnes) {
  const std::string prompt = warpmark("problems show 1/19 --prompt --device virtual").out;
  EXPECT_THAT(prompt, HasSubstr("at the `full` size"));
  EXPECT_LT(prompt.find("[4096, 393216]"), prompt.find("must also be right"));
  EXPECT_THAT(prompt.substr(prompt.find("must also be right")), HasSubstr("[32, 3072]"));
  EXPECT_THAT(warpmark("problems show 1/19 --prompt --device virtual --size small").out,
              Not(HasSubstr("[4096, 393216]")));
}

TEST(ProbedPrompts, BindTheReducedSizeOnlyIfTheyShowIt) {
  const GpuSpec gpu = load_gpu_spec("H100");
  for (const std::string& name : built_in_prompt_names())
    EXPECT_TRUE(names_reduced_size({name}, gpu)) << name;
  EXPECT_TRUE(names_reduced_size({"own", "{{ shapes }}"}, gpu));
  EXPECT_TRUE(names_reduced_size({"own", "{{ reduced.inputs }}"}, gpu));
  EXPECT_FALSE(names_reduced_size({"own", "{{ source }} {{ inputs }} {{ dims }}"}, gpu));
}

TEST_F(ProbedCommands, OnlyAModelThatWasNotShownTheReducedSizeMayFailThere) {
  const std::string tied =
      replace_all(example("level1/019_good.cu"),
                  "  auto y =", "  TORCH_CHECK(x.size(0) % 64 == 0);\n  auto y =");
  const ChatServer server({chat_completion(tied)});
  write_file(folder.path() / "answers/level1/019.cu", tied);
  write_file(folder.path() / "bare.md", "{{ source }}");
  const auto is_correct_in = [&](const std::string& flags) {
    return warpmark("run --json --device virtual --problems 1/19 " + flags)
               .json()["runs"][0]["fast_p"]["0"] == 1;
  };
  const std::string model = " --model openai-compatible:mock --base-url " + server.base_url();
  EXPECT_TRUE(is_correct_in("--name files --model dir:answers"));
  EXPECT_FALSE(is_correct_in("--name shown" + model));
  EXPECT_FALSE(is_correct_in("--name again --answers-from shown"));
  EXPECT_TRUE(is_correct_in("--name bare --prompt bare.md" + model));
}

TEST_F(ProbedCommands, EvalGivesFeedbackAndARewardByTheLowEnd) {
  const std::string eval = "eval 1/19 answers/level1/019.cu --device virtual --json ";
  const Json probed = warpmark(eval).json();
  EXPECT_EQ(probed["settings"]["size"], "probed");
  EXPECT_THAT(probed["feedback"].get<std::string>(), HasSubstr("(likely from "));
  EXPECT_EQ(probed["reward_reason"], "correct");
  EXPECT_DOUBLE_EQ(probed["reward"], 0.3 + probed["timing"]["speedup_interval"][0].get<double>());
  EXPECT_FALSE(probed.contains("work"));

  const Json small = warpmark(eval + "--size small --profile").json();
  EXPECT_DOUBLE_EQ(small["reward"], 1.3);
  EXPECT_THAT(small["feedback"].get<std::string>(), Not(HasSubstr("reference")));
  EXPECT_THAT(small["timing"]["estimate_error"].get<std::string>(),
              HasSubstr("does not tell which side"));
}

TEST_F(ProbedCommands, AStoredRunKeepsItsSizeAndItsIntervals) {
  ASSERT_EQ(warpmark(run + "--name old --size small").exit_status, 0);
  EXPECT_EQ(warpmark(run + "--name old").exit_status, 0) << errors();
  EXPECT_EQ(stored_run("old")["size"], "small");
  ASSERT_EQ(warpmark(run + "--name new").exit_status, 0);
  EXPECT_EQ(stored_run("new")["size"], "probed");
  EXPECT_EQ(warpmark("report --format json").json()["boards"].size(), 2);
  EXPECT_THAT(warpmark("show new 1/19").out, HasSubstr(" interval: "));
}

TEST_F(ProbedCommands, AnswersForTheFullSizeAreProbedWithoutACard) {
  ASSERT_EQ(warpmark(run + "--name asked --generate-only --size full --gpu H100").exit_status, 0)
      << errors();
  EXPECT_EQ(warpmark("run --name here --answers-from asked --device virtual").exit_status, 0)
      << errors();
  EXPECT_EQ(stored_run("here")["size"], "probed");
  EXPECT_EQ(stored_run("here")["fast_p"]["0"], 1);
}

TEST(ProbedRuns, ThatWereOnlyGeneratedGoOnAtTheFullSizeOnACard) {
  const RunSpec generated{.settings = {.size = Size::probed}, .has_device = false};
  EXPECT_THAT(resume_conflicts(generated, {.settings = {.device = "cuda:0", .size = Size::full}}),
              testing::IsEmpty());
  EXPECT_THAT(resume_conflicts(generated, {.settings = {.size = Size::full}}),
              testing::ElementsAre(HasSubstr("size")));
}

}  // namespace
}  // namespace warpmark
