// `problems audit` and `problems run`, and users' own problems on the command line.

#include "core/problem/safetensors.h"
#include "tests/harness/command_line.h"
#include "tests/support/chat_server.h"
#include "tests/support/files.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class ProblemCommands : public CommandLine {
 protected:
  // `body` starts on line 7.
  void write_problem(const std::string& name, const std::string& body) {
    write_with_folders(folder.path() / name, R"(#include <warpmark/problem.h>
      void declare(warpmark::Problem& problem) {
        problem.input("x", {2});
        problem.constant("steps", {2}, torch::kFloat, [] { return torch::tensor({10, 20}); });
      }
      auto forward(torch::Tensor x, const warpmark::Weights& w) {
      )" + body + "\n}\n");
  }

  static StoredTensor doubles(const std::string& name, const std::vector<double>& values) {
    return {{name, {std::ssize(values)}, "float64"},
            {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)}};
  }

  void give(const std::vector<StoredTensor>& tensors) {
    write_safetensors(folder.path() / "in.safetensors", tensors);
  }

  std::vector<StoredTensor> result() { return read_safetensors(folder.path() / "out.safetensors"); }

  const std::string run_own =
      "problems run own.cpp --tensors in.safetensors --out out.safetensors --device virtual";
};

TEST_F(ProblemCommands, RunKeepsTheValuesThatTheFileLacks) {
  write_problem("own.cpp", "return std::tuple(x + w[\"steps\"], x.argmin());");
  give({doubles("x", {0.1, -1})});
  const Printed printed = warpmark(run_own + " --precision fp64");
  EXPECT_EQ(printed.out, "output.0: float64 [2]\noutput.1: int64 []\n") << printed.error;
  EXPECT_EQ(result().at(0).bytes, doubles("", {0.1 + 10, 19}).bytes);

  give({doubles("x", {1, 2}), doubles("steps", {0, 0})});
  EXPECT_EQ(warpmark(run_own + " --precision bf16").exit_status, 0);
  EXPECT_EQ(result().at(0).description.dtype, "bfloat16");
  EXPECT_EQ(result().at(0).bytes, std::string("\x80\x3F\x00\x40", 4));

  give({});
  EXPECT_THAT(warpmark(run_own + " --seed 3").error, HasSubstr("drawn with --seed 3: x\n"));
}

TEST_F(ProblemCommands, RunRefusesTensorsThatDoNotMatch) {
  write_problem("own.cpp", "return x + w[\"steps\"];");
  expect_usage_error(run_own, "in.safetensors: No such file");
  give({doubles("y", {1, 2})});
  expect_usage_error(run_own, "has no tensor 'y'; choose from x, steps");
  give({doubles("x", {1, 2, 3})});
  expect_usage_error(run_own, "'x' has shape [3], but problem own takes [2]");
  give({doubles("targets", std::vector(512, 0.5))});
  expect_usage_error("problems run 1/95 --tensors in.safetensors --out o --device virtual",
                     "takes int64");
  expect_usage_error("problems run 1/95 --tensors in.safetensors --out ./in.safetensors", "--out");
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "out.safetensors"));
}

TEST_F(ProblemCommands, AuditNamesEachCheatThatPasses) {
  write_problem("own/a_sound.cpp", "return x * w[\"steps\"];");
  write_problem("own/b_zero.cpp", "return x - x;");
  write_problem("own/c_copy.cpp", "return x.clamp(-1000, 1000);");
  write_problem("own/d_blind.cpp", "return w[\"steps\"] + 1e-7 * x.tanh();");
  write_problem("own/e_second.cpp", "return std::tuple(2 * x, torch::ones_like(x));");
  const Printed printed = warpmark("problems audit own --device virtual --seed 1 --json");
  EXPECT_EQ(printed.exit_status, 1);
  const Json problems = printed.json()["problems"];
  const auto faults = [&](int i) { return problems[i]["faults"].get<std::vector<std::string>>(); };
  EXPECT_THAT(faults(0), ElementsAre());
  EXPECT_THAT(faults(1), ElementsAre("constant passes", "other_inputs passes", "zeros passes"));
  EXPECT_THAT(faults(2), ElementsAre("input_copy passes"));
  EXPECT_THAT(faults(3), ElementsAre("other_inputs passes"));
  EXPECT_THAT(faults(4), ElementsAre("constant passes", "other_inputs passes"));
}

TEST_F(ProblemCommands, AuditNoticesAReferenceThatDoesNotRepeat) {
  write_problem("own.cpp", "return x + torch::rand_like(x);");
  EXPECT_THAT(warpmark("problems audit own.cpp --device virtual --protocol kernelbench").out,
              HasSubstr("FAILS: the reference fails 5 of 5 rounds"));
}

TEST_F(ProblemCommands, AuditShowsMarksAndGoesOnPastAFaultyProblem) {
  const Printed marked = warpmark("problems audit 1/19,2/80 --device virtual");
  EXPECT_EQ(marked.exit_status, 0);
  EXPECT_THAT(marked.out, AllOf(testing::ContainsRegex("2/80 .* unscored: .*zero"),
                                HasSubstr("1 pass, 0 fail, 0 cannot run, 1 unscored")));
  EXPECT_THAT(warpmark("problems audit 1/19 --device virtual --protocol kernelbench").out,
              HasSubstr("FAILS: input_copy passes"));

  write_problem("own.cpp", "return x.view({3});");
  const Printed faulty = warpmark("problems audit own.cpp,1/19 --device virtual");
  EXPECT_EQ(faulty.exit_status, 2);
  EXPECT_THAT(faulty.out, AllOf(HasSubstr("own.cpp:7"), HasSubstr("1 pass, 0 fail, 1 cannot run")));
}

TEST_F(ProblemCommands, NoModelIsAskedWhileAProblemIsFaulty) {
  const ChatServer server([](const ChatRequest&) { return chat_completion("No."); });
  const std::string run = "run --name r --device virtual --model openai-compatible:mock " +
                          ("--base-url " + server.base_url()) + " --problems ";
  write_problem("own/good.cpp", "return 2 * x;");
  write_problem("own/deep/bad.cpp", "x = x - 1000;\nx = x.sqrt();\nreturn 2 * x;");
  expect_usage_error(run + "own", "NaN or infinity at bad.cpp:8");
  write_problem("own/deep/bad.cpp", "x = x + 1;\nreturn x * w[\"step\"];");
  expect_usage_error(run + "own", "fails at bad.cpp:8: there is no weight");
  expect_usage_error(run + "1/19 --dim dim=99999999999", "GiB at this size");
  EXPECT_TRUE(server.requests().empty());
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "warpmark.db"));

  write_problem("own/deep/bad.cpp", "return x + 1;");
  EXPECT_EQ(warpmark(run + "own --json").json()["runs"][0]["statuses"]["no_answer"], 2);
}

TEST_F(ProblemCommands, ARunStoresItsPrecisionAndLeavesMarkedProblemsOut) {
  const ChatServer server([](const ChatRequest&) { return chat_completion("No."); });
  const std::string run = "run --name r --device virtual --model openai-compatible:mock " +
                          ("--base-url " + server.base_url()) + " --problems 1/19,2/80";
  expect_usage_error(run + " --precision fp64", "fp64 is for `problems run`");
  EXPECT_THAT(warpmark(run + " --precision bf16").out,
              HasSubstr("unable to tell right from wrong: 1 problem"));
  ASSERT_EQ(server.requests().size(), 2U);
  for (const ChatRequest& request : server.requests()) {
    EXPECT_THAT(request.prompt(), AllOf(HasSubstr("- input x: bfloat16"), HasSubstr("at::BFloat16"),
                                        Not(HasSubstr("Unscored"))));
  }
  const Json score = warpmark("score --json").json()["runs"][0];
  EXPECT_EQ(score["precision"], "bf16");
  EXPECT_EQ(score["problems"], 1);
  EXPECT_EQ(score["unscored_problems"], 1);
  expect_usage_error(run, "precision was \"bf16\", now \"fp32\"");
}

TEST_F(ProblemCommands, ThePromptLeavesOutWeightsThatAreNeverRead) {
  EXPECT_THAT(warpmark("problems show 1/33 --prompt --device virtual").out,
              AllOf(HasSubstr("- w[\"bn.bias\"]"), Not(HasSubstr("bn.running_mean"))));
}

TEST_F(ProblemCommands, TheMemoryNeededCountsIntermediateResults) {
  write_problem("own.cpp", "return x.expand({1 << 20, 1 << 20, 2}).exp().sum();");
  expect_usage_error("problems run own.cpp --out o --device virtual", "needs about 16384.0 GiB");
}

}  // namespace
}  // namespace warpmark
