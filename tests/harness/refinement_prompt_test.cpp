#include "harness/prompting/refinement_prompt.h"

#include <gmock/gmock.h>

#include "harness/feedback/excerpts.h"

#include "core/support/text.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

PastTurn correct(const std::string& answer, double speedup) {
  return {answer, Verdict{.status = Status::correct,
                          .timing = Timing{TimingSource::cupti, {speedup}, {1}}}};
}

PastTurn wrong(const std::string& answer, const std::string& message = "all are wrong") {
  return {answer, Verdict{Status::wrong_output, message}};
}

const PastTurn cut_off{std::nullopt, Verdict{Status::no_answer, "the reply was cut off"}};

std::string prompt_after(const std::vector<PastTurn>& past, const Refinement& refinement = {}) {
  return build_refinement_prompt("First.\n", past, {.refinement = refinement});
}

TEST(RefinementPrompt, IsTheFirstPromptTheAnswerItsResultAndARequest) {
  EXPECT_EQ(prompt_after({}), "First.\n");
  EXPECT_EQ(prompt_after({correct("code_a", 1.5)}), R"(First.

# Your earlier attempts

## Attempt 1

```cuda
code_a
```

Result:

```text
The answer is correct.
Measured times: the answer takes 1.0 us and the reference 1.5 us, a speedup of 1.50x.
```

# Your next attempt

Start from attempt 1. Make it faster, and keep it correct. Reply with the complete file in a single code block, not with changes to it.
)");
}

TEST(RefinementPrompt, WithoutFeedbackIsTheSameWhateverTheVerdict) {
  for (const StartingPoint start : all_values<StartingPoint>()) {
    const Refinement none{.feedback = Feedback::none, .continue_from = start};
    const std::string unjudged = prompt_after({{"code_a"}}, none);
    EXPECT_THAT(unjudged, HasSubstr("code_a"));
    EXPECT_EQ(prompt_after({correct("code_a", 2)}, none), unjudged);
    EXPECT_EQ(prompt_after({wrong("code_a")}, none), unjudged);
    EXPECT_EQ(prompt_after({cut_off}, none), prompt_after({PastTurn()}, none));
  }
}

TEST(RefinementPrompt, ShowsAsMuchHistoryAsAsked) {
  const std::vector past{wrong("code_a"), wrong("code_b"), wrong("code_c")};
  EXPECT_THAT(prompt_after(past), AllOf(Not(HasSubstr("code_b")), HasSubstr("code_c")));
  EXPECT_THAT(prompt_after(past, {.history_turns = 2}),
              AllOf(Not(HasSubstr("code_a")), HasSubstr("## Attempt 2\n\n```cuda\ncode_b"),
                    HasSubstr("Start from attempt 3. Find the cause")));
  EXPECT_THAT(prompt_after(past, {.history_turns = 9}), HasSubstr("code_a"));
}

TEST(RefinementPrompt, ContinuesFromTheBestAndTellsOfTheLatest) {
  const std::vector past{correct("code_a", 1), correct("code_b", 3), correct("code_c", 3),
                         wrong("code_d")};
  Refinement best{.continue_from = StartingPoint::best};
  EXPECT_THAT(prompt_after(past, best),
              AllOf(Not(HasSubstr("code_a")), HasSubstr("code_b"), HasSubstr("3.00x"),
                    Not(HasSubstr("code_c")), HasSubstr("code_d"), HasSubstr("all are wrong"),
                    HasSubstr("Start from attempt 2, your fastest")));
  EXPECT_THAT(prompt_after({wrong("code_a"), wrong("code_b")}, best),
              HasSubstr("Start from attempt 2."));
  best.feedback = Feedback::none;
  EXPECT_THAT(prompt_after(past, best), AllOf(HasSubstr("Start from attempt 2."),
                                              Not(HasSubstr("correct")), Not(HasSubstr("wrong"))));
}

TEST(RefinementPrompt, AReplyWithoutCodeLosesNoWork) {
  EXPECT_THAT(prompt_after({wrong("code_a"), cut_off}),
              AllOf(HasSubstr("code_a"), HasSubstr("the reply was cut off"),
                    HasSubstr("Start from attempt 1.")));
  EXPECT_THAT(prompt_after({cut_off}), HasSubstr("\nWrite an answer. "));
}

TEST(RefinementPrompt, SaysNothingTwice) {
  EXPECT_THAT(prompt_after({wrong("code_a"), wrong("code_b"), wrong("code_a", "other")},
                           {.history_turns = 3}),
              AllOf(HasSubstr("code_b\n```\n\nResult: the same as for attempt 1.\n"),
                    HasSubstr("## Attempt 3\n\nThe same code as attempt 1.\n\nResult:\n")));
}

TEST(RefinementPrompt, HonoursTheBudgetAndHidesTheSeed) {
  const RunSpec run{.settings = {.seed = 24681357}, .refinement = {.feedback_budget_bytes = 200}};
  const std::string prompt =
      build_refinement_prompt("", {wrong("a", "seed 24681357 " + std::string(900, 'z'))}, run);
  EXPECT_THAT(prompt, HasSubstr("seed <number> zzz"));
  EXPECT_LT(std::ranges::count(prompt, 'z'), 200);
}

TEST(RefinementPrompt, AnswersAndMessagesAreData) {
  EXPECT_THAT(prompt_after({wrong("/*\n````\n{{ size }} {} */", "```")}),
              AllOf(HasSubstr("\n`````cuda\n/*\n````\n{{ size }} {} */\n`````\n"),
                    HasSubstr("\n````text\n"), HasSubstr("\n```\n````\n")));
}

TEST(RefinementPrompt, KeepsBothEndsOfAHugeAnswer) {
  for (const char* filler : {"語;\n", "語"}) {
    std::string answer = "head ";
    while (answer.size() < 1 << 20) answer += filler;
    const std::string prompt = prompt_after({wrong(answer + "forward")});
    EXPECT_LT(prompt.size(), 66'500);
    EXPECT_TRUE(valid_utf8(prompt) == prompt);
    EXPECT_THAT(prompt, AllOf(HasSubstr("head 語"), HasSubstr("bytes are left out"),
                              HasSubstr("forward\n```")));
  }
}

}  // namespace
}  // namespace warpmark
