#include "core/support/text.h"
#include "tests/harness/command_line.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(CommandLine, DemoStoresARunAndScorePrintsIt) {
  const Printed demo = warpmark("demo --device virtual");
  ASSERT_EQ(demo.exit_status, 0) << demo.error;
  EXPECT_THAT(demo.error, HasSubstr("not any model's results"));
  EXPECT_THAT(demo.out, AllOf(HasSubstr("fast_1"), HasSubstr("estimates for H100")));
  EXPECT_EQ(warpmark("score").out, demo.out);
  EXPECT_THAT(read_file(folder.path() / "warpmark-demo.html"), HasSubstr("<td>75.0% ["));
  expect_example_scores(warpmark("score demo --json").json()["runs"][0]);
  EXPECT_TRUE(warpmark("score --p 0.5 --json").json()["runs"][0]["fast_p"].contains("0.5"));
  expect_usage_error("score other", "no run named 'other'");
}

TEST_F(CommandLine, EvalPrintsTheContractsJsonAndExitStatus) {
  write_file(folder.path() / "good.cu", example("level1/023_good.cu"));
  const Printed good = warpmark("eval 1/23 good.cu --device virtual --json --seed 5");
  EXPECT_EQ(good.exit_status, 0);
  EXPECT_EQ(good.json()["status"], "correct");
  EXPECT_GT(good.json()["speedup"], 0);
  EXPECT_EQ(good.json()["timing"]["source"], "estimate");
  EXPECT_EQ(good.json()["settings"]["seed"], 5);

  const Printed wrong = warpmark("--json eval 1/19 good.cu --device virtual");
  EXPECT_EQ(wrong.exit_status, 1);
  EXPECT_EQ(wrong.json()["status"], "wrong_output");
  EXPECT_TRUE(wrong.json().at("speedup").is_null() && wrong.json().at("timing").is_null());
}

TEST_F(CommandLine, EvalProfilesForAnotherGpuAndStatesTheEstimatesError) {
  write_file(folder.path() / "slow.cu", example("level1/047_slow.cu"));
  EXPECT_THAT(warpmark("eval 1/47 slow.cu --gpu rtx-4090 --profile").out,
              AllOf(HasSubstr("half of the estimates are within"),
                    HasSubstr("only 128 warps for 128 multiprocessors"),
                    HasSubstr("\nreference (times are estimates)\n  aten::sum")));
  const Json json = warpmark("eval 1/47 slow.cu --gpu A100 --profile --json").json();
  EXPECT_EQ(json["profile"]["counter_source"], "emulator");
  EXPECT_EQ(json["profile"]["answer"]["kernels"][0]["name"], "sum_kernel");
  EXPECT_TRUE(json["timing"]["estimate_error"].is_string());
}

TEST_F(CommandLine, EvalReadsRepliesAndFilesSavedOnWindows) {
  const std::string code = example("level1/019_good.cu");
  write_file(folder.path() / "reply.md", "Here it is:\n```cuda\n" + code + "```\nDone.");
  write_file(folder.path() / "windows.cu", "\xEF\xBB\xBF" + replace_all(code, "\n", "\r\n"));
  write_file(folder.path() / "empty.cu", "");
  EXPECT_THAT(warpmark("eval 1/19 reply.md --device virtual").out,
              AllOf(testing::StartsWith("correct"), HasSubstr("not measured")));
  EXPECT_EQ(warpmark("eval 1/19 windows.cu --device virtual").exit_status, 0);
  EXPECT_THAT(warpmark("eval 1/19 empty.cu --device virtual").out,
              testing::StartsWith("no_answer"));
}

TEST_F(CommandLine, BadInputGetsOneLineAndLeavesNoDatabase) {
  write_file(folder.path() / "a.cu", example("level1/019_good.cu"));
  expect_usage_error("", "no command");
  expect_usage_error("frobnicate", "frobnicate");
  expect_usage_error("eval 1/999 a.cu", "unknown problem '1/999'");
  expect_usage_error("eval 1/19 missing.cu", "missing.cu: No such file");
  expect_usage_error("eval 1/19 a.cu --protocol loose", "choose from strict");
  expect_usage_error("eval 1/19 a.cu --device cuda:99", "cannot use cuda:99");
  expect_usage_error("eval 1/19 a.cu --gpu Z9", "unknown GPU 'Z9'");
  expect_usage_error("eval 1/19 a.cu --timeout nan", "--timeout");
  expect_usage_error("--size full eval 1/19 a.cu --size small", "--size is given twice");
  expect_usage_error("eval 1/19 a.cu --gpu A100 --gpu H100", "--gpu is given twice");
  expect_usage_error("problems show 1/19 --dim dim=4 --dim dim=8", "'dim' is given twice");
  EXPECT_EQ(warpmark("--size small problems list 1/19 --size SMALL").exit_status, 0);
  expect_usage_error("eval 1/19 a.cu --dim dim", "NAME=VALUE");
  expect_usage_error("eval 1/19 a.cu --device virtual --dim rows=2", "choose from batch_size, dim");
  expect_usage_error("eval 1/19 a.cu --device virtual --dim dim=0", "no extent may be below 1");
  expect_usage_error("eval 1/19 a.cu --device virtual --dim dim=99999999999", "needs about");
  expect_usage_error("run --name r --model dir:nowhere --problems 1", "nowhere");
  expect_usage_error("run --name r --model dir:. --problems 7", "unknown problem '7'");
  expect_usage_error("score", "warpmark.db");
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "warpmark.db"));
}

TEST_F(CommandLine, ProblemsAreListedAndShown) {
  EXPECT_THAT(warpmark("problems list").out,
              testing::ContainsRegex("2/40 +matmul_scaling_residual_add"));
  EXPECT_EQ(warpmark("problems list 3/4 --json").json()["problems"][0]["name"], "lenet5");
  EXPECT_EQ(warpmark("problems show 2/40 --size full --json").json()["dims"]["batch_size"], 16384);
}

TEST_F(CommandLine, ThePromptHasAllThatAnAnswerNeeds) {
  EXPECT_THAT(
      warpmark("problems show 2/40 --prompt --device virtual --dim batch_size=7").out,
      AllOf(HasSubstr("return x * scaling_factor + residual;"),
            HasSubstr("- input x: float32 [7, 512]\n"),
            HasSubstr("- w[\"matmul.bias\"]: float32 [512]\n"),
            HasSubstr("- output: float32 [7, 512]\n"), HasSubstr("H100 (sm_90"),
            HasSubstr("TF32 and half precision are not"), HasSubstr("scaled_sigmoid_kernel<<<"),
            HasSubstr("forward(torch::Tensor x, const warpmark::Weights& w)\n```")));
}

TEST_F(CommandLine, ThePromptHasVariants) {
  const std::string usual = warpmark("problems show 1/19 --device virtual --prompt").out;
  EXPECT_THAT(usual, HasSubstr("scaled_sigmoid_kernel"));
  EXPECT_EQ(warpmark("problems show --prompt 1/19 --device virtual").out, usual);
  EXPECT_THAT(warpmark("problems show 1/19 --prompt zero-shot --device virtual").out,
              AllOf(HasSubstr("torch::relu"), Not(HasSubstr("scaled_sigmoid_kernel"))));
  expect_usage_error("problems show 1/19 --prompt no-shot", "unknown prompt 'no-shot'");
  expect_usage_error("problems show --prompt", "problem is required");
}

TEST_F(CommandLine, FlagsOverrideASweepFileBeforeOrAfterTheCommand) {
  write_file(folder.path() / "s.toml", "name = 'r'\nanswers_from = 'a'\ndb = 'file.db'\n");
  expect_usage_error("run s.toml", "file.db");
  expect_usage_error("--db before.db run s.toml", "before.db");
  expect_usage_error("run --db after.db s.toml", "after.db");
  expect_usage_error("run --name r --model openai:a --model openai:a --problems 1", "two models");
  expect_usage_error("run s.toml --samples 0", "--samples: '0' is not a whole number from 1");
  expect_usage_error("run s.toml --top_p=1", "the nearest flag is --top-p");
  expect_usage_error("run missing.toml", "missing.toml: No such file");
  expect_usage_error("run .", "Is a directory");
}

TEST_F(CommandLine, DoctorTellsAWorkingMachineFromABrokenOne) {
  const Printed healthy = warpmark("doctor --device virtual");
  EXPECT_EQ(healthy.exit_status, 0) << healthy.out;
  EXPECT_THAT(healthy.out, AllOf(testing::ContainsRegex("ok +self_test"), Not(HasSubstr(api_key))));
  const Printed broken = warpmark("doctor --device cuda:99 --json");
  EXPECT_EQ(broken.exit_status, 3);
  EXPECT_EQ(broken.json()["ready"], false);
}

TEST_F(CommandLine, EveryCommandHasHelp) {
  for (const std::string command :
       {"demo", "doctor", "problems list", "problems show", "problems audit", "problems run",
        "eval", "run", "score", "serve", "report", "show", "compare", "import", "export", "merge",
        "cache", "cache clear"}) {
    const Printed help = warpmark(command + " --help");
    EXPECT_EQ(help.exit_status, 0) << command;
    EXPECT_THAT(help.out, AllOf(HasSubstr(command), HasSubstr("--json")));
  }
}

TEST(Executable, LinksNeitherLibTorchNorCuda) {
  const OutputCapture libraries;
  Process({.arguments = {helper_program("../bin/warpmark")},
           .environment = {"LD_TRACE_LOADED_OBJECTS=1"},
           .output = libraries.descriptor()})
      .wait(Deadline::never());
  EXPECT_THAT(libraries.head(1 << 16),
              AllOf(HasSubstr("libsqlite3"),
                    Not(testing::ContainsRegex("\tlib(torch|c10|cuda|nvrtc|cupti)"))));
}

}  // namespace
}  // namespace warpmark
