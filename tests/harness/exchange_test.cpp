// Importing, exporting and judging again, through the real executable.

#include "results/store/store.h"
#include "tests/harness/command_line.h"
#include "tests/support/chat_server.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class Exchange : public CommandLine {
 protected:
  std::filesystem::path path(const std::string& name) const { return folder.path() / name; }

  static std::string asking(const std::string& model, const ChatServer& server) {
    return "run --name trial --problems 1/19 --device virtual --json --model openai-compatible:" +
           model + " --base-url " + server.base_url();
  }

  // A run of C++ answers to 1/19 and 1/20, both recorded as correct, and a second sample of 1/19.
  void write_run_folder() const {
    std::filesystem::create_directory(path("theirs"));
    write_file(path("theirs/level_1_problem_19_sample_0_kernel.cu"), relu);
    write_file(path("theirs/level_1_problem_19_sample_1_kernel.cu"), "no code at all");
    write_file(path("theirs/level_1_problem_20_sample_0_kernel.cu"), relu);
    const Json passed{
        {"compiled", true}, {"correctness", true}, {"runtime", 1}, {"ref_runtime", 3}};
    write_file(path("theirs/eval_results.json"),
               Json{{"19_0", passed}, {"19_1", passed}, {"20_0", passed}}.dump());
  }

  const std::string relu =
      "#include <torch/extension.h>\n"
      "__global__ void relu(const float* x, float* y, int n) {\n"
      "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "  if (i < n) y[i] = fmaxf(x[i], 0);\n"
      "}\n"
      "torch::Tensor forward(torch::Tensor x) {\n"
      "  auto y = torch::empty_like(x);\n"
      "  relu<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), "
      "x.numel());\n"
      "  return y;\n"
      "}\n";
};

TEST_F(Exchange, ImportsScoresAndExportsWithoutOverwriting) {
  write_run_folder();
  expect_usage_error("import missing", "cannot read missing");
  EXPECT_FALSE(std::filesystem::exists(path("warpmark.db")));
  EXPECT_THAT(warpmark("import theirs/").out, HasSubstr("3 correct, 1 no_answer"));
  EXPECT_EQ(warpmark("import theirs --json").json()["is_new"], false);
  expect_usage_error("import theirs --protocol kernelbench-v0", "choose another --name");
  expect_usage_error("run --name theirs --evaluate-only", "was imported");

  const Json scored = warpmark("score theirs --k 2 --json").json()["runs"][0];
  EXPECT_EQ(scored["timing_source"], "imported");
  EXPECT_EQ(scored["fast_p"]["2"], 0.75);
  EXPECT_EQ(scored["pass_at_k"], Json({{"2", 1}}));
  expect_usage_error("score --k 1,3", "--k 3 needs 3 samples");

  expect_usage_error("export theirs", "exists already");
  EXPECT_EQ(warpmark("export theirs --out new/copy/").exit_status, 0);
  EXPECT_EQ(warpmark("import new/copy").exit_status, 0);
  EXPECT_EQ(warpmark("compare theirs copy --json").json()["agreement"]["same_status"], 3);
  EXPECT_EQ(warpmark("export theirs --out rows.csv").exit_status, 0);
  expect_usage_error("export theirs --format jsonl --out rows.csv", "exists already");
  EXPECT_EQ(read_file(path("rows.csv")), warpmark("export theirs --format csv").out);
}

TEST_F(Exchange, JudgesImportedAnswersAsTheyStandPastAProblemThatDoesNotLoad) {
  write_run_folder();
  warpmark("import theirs");
  warpmark("export theirs --out damaged");
  for (const auto& file : std::filesystem::directory_iterator(path("damaged/problems/level1"))) {
    if (file.path().filename().string().starts_with("20_")) write_file(file, "#error damaged");
  }
  warpmark("import damaged");

  const std::string judging = "run --answers-from damaged --device virtual --size small --json ";
  const Printed all = warpmark(judging + "--name ours");
  EXPECT_EQ(all.exit_status, 3) << all.error;
  EXPECT_TRUE(all.json()["runs"][0].at("imported").is_null());
  EXPECT_EQ(all.json()["runs"][0]["statuses"]["no_answer"], 1);
  const Json matrix = warpmark("compare damaged ours --json").json()["agreement"]["matrix"];
  EXPECT_EQ(matrix["correct"], Json({{"correct", 1}, {"compile_error", 1}, {"harness_error", 1}}));

  const Printed huge = warpmark(judging + "--name huge --problems 1/1-19,4 --dim dim=100000000000");
  EXPECT_EQ(huge.exit_status, 0) << huge.error;
  EXPECT_EQ(huge.json()["runs"][0]["statuses"]["unsupported"], 2);
}

TEST_F(Exchange, FreesTheNameOfARunThatGotNoReply) {
  const ChatServer refusing({ChatResponse{404, R"({"error": {"message": "no such model"}})"}});
  const ChatServer server({chat_completion("I cannot.")});
  EXPECT_EQ(warpmark(asking("mistyped", refusing)).exit_status, 3);
  const Printed mended = warpmark(asking("mock", server));
  EXPECT_EQ(mended.exit_status, 0) << mended.error;
  EXPECT_EQ(mended.json()["runs"][0]["model"], "openai-compatible:mock");
  expect_usage_error(asking("another", server), "was started differently");
}

TEST_F(Exchange, JudgesRepliesThatTheirSourceHasNotJudged) {
  const ChatServer server({chat_completion(relu)});
  warpmark(asking("mock", server) +
           " --turns 2 --stop-at-speedup 0.01 --generate-only --size small --gpu H100");
  const std::string again = "run --name again --answers-from trial --device virtual --json";
  const Json early = warpmark(again).json()["runs"][0];
  EXPECT_EQ(early["statuses"]["correct"], 1);
  EXPECT_EQ(early["complete"], false);
  warpmark("run --name trial --evaluate-only --device virtual");
  EXPECT_EQ(warpmark(again).json()["runs"][0]["complete"], true);
}

}  // namespace
}  // namespace warpmark
