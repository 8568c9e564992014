// Two-turn sweeps against llama.cpp's server. scripts/test-real-model provides it and its model.

#include <fmt/format.h>

#include "core/support/text.h"
#include "results/store/store.h"
#include "tests/harness/command_line.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

class RealModel : public CommandLine {
 protected:
  static constexpr int context_tokens = 2048;

  void SetUp() override {
    const char* program = std::getenv("WARPMARK_TEST_LLAMA_SERVER");
    const char* model = std::getenv("WARPMARK_TEST_GGUF");
    if (program == nullptr || model == nullptr) {
      GTEST_SKIP() << "needs llama.cpp and a model; run scripts/test-real-model";
    }
    // One thread, since several wait for each other on a busy machine.
    std::vector<std::string> arguments{program, "--model", model};
    for (const std::string& word :
         split(fmt::format("--host 127.0.0.1 --port 0 --offline --no-ui --parallel 1 --threads 1 "
                           "--ctx-size {} --api-key {}",
                           context_tokens, api_key),
               ' ')) {
      arguments.push_back(word);
    }
    server_ = std::make_unique<Process>(
        Process::Options{.arguments = arguments, .output = server_log_.descriptor()});
    run_until(
        *server_, [&] { return (address_ = announced_address()).has_value(); },
        [&] { return server_log_.tail(2000); });
  }

  Printed sweep(const std::string& more) {
    return warpmark(fmt::format(
        "run --name trial --model openai-compatible:smollm --base-url {}/v1 --problems 1/19 "
        "--device virtual --turns 2 --feedback execution --temperature 0 --json {}",
        *address_, more));
  }

  Attempt turn(int number) const {
    const Store store(folder.path() / "warpmark.db", Store::Access::read_only);
    return store.attempt({store.find_run("trial").value().id, "1/19", 0, number});
  }

  // The server's own count, from the line "eval time = 12.34 ms / 56 tokens" of each reply.
  std::vector<std::int64_t> logged_completion_tokens() const {
    std::vector<std::int64_t> counts;
    for (const std::string& line : split(server_log_.head(1 << 20), '\n')) {
      if (line.find("  eval time =") == std::string::npos) continue;
      counts.push_back(std::stoll(line.substr(line.find("ms /") + 4)));
    }
    return counts;
  }

 private:
  std::optional<std::string> announced_address() const {
    constexpr std::string_view lead_in = "server is listening on ";
    const std::string log = server_log_.head(1 << 20);
    const std::size_t at = log.find(lead_in);
    if (at == std::string::npos || log.find('\n', at) == std::string::npos) return std::nullopt;
    return std::string(first_line(log.substr(at + lead_in.size())));
  }

  OutputCapture server_log_;
  std::unique_ptr<Process> server_;
  std::optional<std::string> address_;
};

TEST_F(RealModel, SeesItsFirstAnswerAndTheVerdictInTheSecondTurn) {
  // Asked for a whole kernel, so small a model repeats itself up to the token limit.
  write_file(folder.path() / "short.md",
             "Complete this C++ function so that it returns the ReLU of x. Reply with one short "
             "code block.\n\n```cpp\n{{ signature }};\n```");
  const Printed printed = sweep("--prompt short.md --max-tokens 150");
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_EQ(printed.json()["runs"][0]["complete"], true);

  const StoredReply first = turn(0).reply.value();
  const StoredReply second = turn(1).reply.value();
  const Judgement judged = turn(0).judgement.value();
  EXPECT_THAT(first.raw, HasSubstr("chat.completion.chunk")) << "it was not streamed";
  EXPECT_EQ(first.finish_reason, "stop");
  ASSERT_TRUE(judged.answer) << first.text;
  EXPECT_THAT(first.text, HasSubstr(std::string(trim(*judged.answer))));
  EXPECT_TRUE(second.prompt.starts_with(trim(first.prompt)));
  const std::string added = second.prompt.substr(trim(first.prompt).size());
  EXPECT_THAT(added, HasSubstr(std::string(trim(*judged.answer))));
  EXPECT_THAT(added, HasSubstr(std::string(first_line(judged.verdict.message))));
  EXPECT_TRUE(turn(1).is_final());

  EXPECT_GT(first.prompt_tokens, 40);
  EXPECT_GT(second.prompt_tokens, first.prompt_tokens);
  // The server still holds the first prompt.
  EXPECT_GT(second.cached_tokens, 40);
  EXPECT_THAT(logged_completion_tokens(),
              testing::ElementsAre(first.completion_tokens, second.completion_tokens));
}

TEST_F(RealModel, GivesNoAnswerWhenCutOffAndIsNotAskedAgain) {
  const std::string flags = "--max-tokens 8";
  const Printed printed = sweep(flags);
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  for (const Attempt& attempt : {turn(0), turn(1)}) {
    EXPECT_EQ(attempt.reply.value().finish_reason, "length");
    EXPECT_EQ(attempt.reply->completion_tokens, 8);
    EXPECT_NE(attempt.reply->text, "");
    EXPECT_EQ(attempt.judgement.value().verdict.status, Status::no_answer);
    EXPECT_THAT(attempt.judgement->verdict.message, HasSubstr("token limit"));
  }
  EXPECT_EQ(sweep(flags).json(), printed.json());
  EXPECT_THAT(logged_completion_tokens(), testing::ElementsAre(8, 8));
}

TEST_F(RealModel, EndsASampleWhosePromptOverflowsTheContext) {
  std::string padding;
  for (int i = 0; i < context_tokens; ++i) padding += "and ";
  write_file(folder.path() / "long.md", padding + "{{ source }}");
  const Printed printed = sweep("--prompt long.md");
  ASSERT_EQ(printed.exit_status, 0) << printed.error;
  EXPECT_EQ(turn(0).reply.value().finish_reason, "context_overflow");
  EXPECT_EQ(turn(0).judgement.value().verdict.status, Status::no_answer);
  EXPECT_THAT(turn(0).judgement->verdict.message, HasSubstr("context"));
  EXPECT_FALSE(turn(1).reply || turn(1).judgement);
}

}  // namespace
}  // namespace warpmark
