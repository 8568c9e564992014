#include "harness/feedback/feedback.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "core/support/hash.h"
#include "core/support/locations.h"
#include "core/support/text.h"
#include "core/verdict/profile.h"
#include "harness/feedback/excerpts.h"
#include "harness/feedback/redaction.h"
#include "harness/judging/worker.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string three_lines = "first;\n  second;\nthird;\n";

TEST(Redaction, LeavesOnlyTheNamesOfCodeFiles) {
  EXPECT_EQ(redact("(lambda at /opt/env/bin/../include/c++/algo.h:12:3)", 0),
            "(lambda at algo.h:12:3)");
  EXPECT_EQ(redact("in \"/home/zoë\", ~/x and /tmp/warpmark-a1B2c3/host-77.o.", 0),
            "in \"<path>\", <path> and <path>.");
  EXPECT_EQ(redact("me/user/.cache/warpmark/host.so ../src/a.cpp", 0), "host.so a.cpp");
  const std::string innocent = "n/32 a / b /2 <torch/extension.h> // x /* y */ 1/2/3/4 GB/s";
  EXPECT_EQ(redact(innocent, 0), innocent);
}

TEST(Redaction, KnowsLocalFoldersThatHaveSpaces) {
  const char* before = std::getenv("XDG_CACHE_HOME");
  const std::string saved = before == nullptr ? "" : before;
  setenv("XDG_CACHE_HOME", "/srv/My Lab (2)", 1);
  EXPECT_EQ(redact("in /srv/My Lab (2)/warpmark/host.so", 0), "in host.so");
  setenv("XDG_CACHE_HOME", saved.c_str(), 1);
}

TEST(Redaction, MasksAddressesAndSeedsButNotSizes) {
  EXPECT_EQ(redact("0x7ffedd402db8 7ffedd402db8 140732610391480", 0),
            "<address> <number> <number>");
  EXPECT_EQ(redact(fmt::format("seed=987654, {}.", derive_seed(987654, "draw")), 987654),
            "seed=<number>, <number>.");
  const std::string innocent =
      "7 of 1610612736, 0x7fc00000, 0.1234567890123456, index 18446744073709551615";
  EXPECT_EQ(redact(innocent, 7), innocent);
}

TEST(FeedbackText, QuotesTheLinesThatAFindingNames) {
  EXPECT_EQ(format_feedback({Status::runtime_error, "answer.cu:3: races with answer.cu:2 here"},
                            three_lines, {}),
            "The answer failed while it ran.\nanswer.cu:3: races with answer.cu:2 here\n"
            "     3 | third;\n     2 | second;\n");
}

TEST(FeedbackText, QuotesTheCodeOfAnErrorAndOfItsNotes) {
  const Finding error{.kind = FindingKind::compile_error,
                      .text = "answer.cu:2: error: no 'b' in /opt/env/a.h",
                      .line = 2,
                      .code = "second;",
                      .notes = {{3, "answer.cu:3: note: from here", "third;"}}};
  EXPECT_EQ(
      format_feedback({.status = Status::compile_error, .findings = {error}}, three_lines, {}),
      "The answer does not compile.\n"
      "answer.cu:2: error: no 'b' in a.h\n     2 | second;\n"
      "answer.cu:3: note: from here\n     3 | third;\n");
}

TEST(FeedbackText, GivesAWarningOnceForAllThreads) {
  Verdict verdict{Status::wrong_output, "wrong"};
  for (int thread = 0; thread < 9; ++thread) {
    const int line = 1 + thread % 3;
    verdict.findings.push_back({FindingKind::shared_race,
                                fmt::format("answer.cu:{}: thread ({},0,0) races", line, thread),
                                "answer.cu", line});
  }
  EXPECT_THAT(format_feedback(verdict, three_lines, {}),
              EndsWith("\nWarnings:\nanswer.cu:1: thread (0,0,0) races\n     1 | first;\n"
                       "  (and 8 more like it, at lines 2, 3)\n"));
}

TEST(FeedbackText, QuotesAFailedAssertionOfHostCode) {
  const Verdict verdict{.status = Status::runtime_error,
                        .message = "aborted\nIt last printed:\nanswer.cu:2: failed",
                        .printed = "answer.cu:2: failed"};
  EXPECT_THAT(
      format_feedback(verdict, three_lines, {}),
      EndsWith("\naborted\n\nThe answer last printed:\n  answer.cu:2: failed\n     2 | second;\n"));
}

TEST(FeedbackText, AProfilesNoteCannotHoldATensor) {
  Profile profile{.notes = {"the answer has no profile: forward threw:"}};
  for (int i = 0; i < 200; ++i) profile.notes[0] += fmt::format(" -{}.5", i);
  const Verdict verdict{.status = Status::correct, .profile = std::make_shared<Profile>(profile)};
  EXPECT_THAT(format_feedback(verdict, "", {Feedback::profile}),
              AllOf(HasSubstr("threw: -0.5"), HasSubstr(".5 [cut]\n"), Not(HasSubstr("-50.5"))));
}

TEST(FeedbackText, KeepsOurOwnFailuresFromTheModel) {
  EXPECT_THAT(format_feedback({Status::harness_error, "the disk is full"}, "", {}),
              Not(HasSubstr("disk")));
}

Verdict long_verdict() {
  Profile profile{.counter_source = CounterSource::emulator, .diagnosis = "memory-bound"};
  for (int i = 0; i < 32; ++i) {
    profile.answer.kernels.push_back({.name = fmt::format("kernel_{}é", i), .is_own = true});
    profile.reference.operators.push_back({.name = fmt::format("aten::op_{}é", i), .calls = 1});
  }
  return {.status = Status::correct,
          .timing = Timing{.reference_samples_us = {9},
                           .answer_samples_us = {4},
                           .estimated_interval = Interval{1.5, 3.4}},
          .findings = {{.text = "answer.cu:1: careful"}},
          .printed = "chatter",
          .profile = std::make_shared<Profile>(profile)};
}

TEST(FeedbackText, ShowsAProfileInItsModeAlone) {
  EXPECT_EQ(format_feedback(long_verdict(), three_lines, {Feedback::none}), "");
  EXPECT_THAT(format_feedback(long_verdict(), three_lines, {Feedback::execution}),
              AllOf(HasSubstr("Estimated times, not measured: the answer takes 4.0 us and the "
                              "reference 9.0 us, a speedup of 2.25x (likely from 1.50x to 3.40x)."),
                    HasSubstr("chatter"), Not(HasSubstr("kernel_")), Not(HasSubstr("-bound"))));
}

TEST(FeedbackText, KeepsTheTopOfBothProfilesWithinASmallBudget) {
  EXPECT_THAT(format_feedback(long_verdict(), three_lines, {Feedback::profile, 1000}),
              AllOf(HasSubstr("2.25x"), HasSubstr("careful"), HasSubstr("memory-bound"),
                    HasSubstr("kernel_0é"), HasSubstr("op_0é"), Not(HasSubstr("kernel_9é")),
                    Not(HasSubstr("chatter")), EndsWith("\n[the rest is left out]\n")));
}

TEST(FeedbackText, IsUtf8WithinAnyBudget) {
  const std::vector<std::string> words{"é",    "語",
                                       "\xFF", "\xE8\xAA",
                                       "\n",   " ",
                                       "12",   "\x1B",
                                       "/a/b", "\nanswer.cu:2: error: ",
                                       "```",  "\nIt last printed:\n"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto noise = [&] {
    std::string text;
    for (auto left = random() % 200; left > 0; --left) text += words[random() % words.size()];
    return text;
  };
  for (std::int64_t budget = 0; budget < 1500; budget += 7) {
    const Status status = budget % 2 == 0 ? Status::compile_error : Status::runtime_error;
    for (const Verdict& verdict : {long_verdict(), Verdict{.status = status,
                                                           .message = noise(),
                                                           .findings = {{.text = noise()}},
                                                           .printed = noise()}}) {
      const std::string text = format_feedback(verdict, noise(), {Feedback::profile, budget});
      ASSERT_LE(std::ssize(text), budget);
      ASSERT_EQ(valid_utf8(text), text);
      ASSERT_THAT(text, Not(HasSubstr("\x1B")));
    }
  }
}

// Judges answers to ReLU.
class RealFeedback : public testing::Test {
 protected:
  static std::string answer_with(const std::string& kernel, const std::string& host) {
    return fmt::format(R"(#include <torch/extension.h>
#include <thread>
__global__ void k(const float* x, float* y) {{
  const int i = threadIdx.x * gridDim.x + blockIdx.x;
  {}
}}
torch::Tensor forward(torch::Tensor x) {{
  auto y = torch::empty_like(x);
  {}
  k<<<x.numel() / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}})",
                       kernel, host);
  }

  // Each worker has addresses of its own.
  static std::string feedback_on(const std::string& kernel, const std::string& host = "") {
    const std::string answer = answer_with(kernel, host);
    const Settings settings{.size = Size::probed, .seed = 123456789, .with_profile = true};
    const auto judge = [&] {
      return format_feedback(Worker().evaluate(Catalog::built_in().find("1/19"), answer, settings,
                                               load_gpu_spec("H100")),
                             answer, {.mode = Feedback::profile, .seed = settings.seed});
    };
    const std::string text = judge();
    EXPECT_EQ(judge(), text);
    EXPECT_THAT(text, AllOf(Not(HasSubstr(cache_folder().string())), Not(HasSubstr("/lib")),
                            Not(HasSubstr("0x")), Not(HasSubstr("frame #"))));
    return text;
  }
};

TEST_F(RealFeedback, AProfileQuotesItsWorstLines) {
  EXPECT_THAT(feedback_on("y[i] = fmaxf(x[i], 0);"),
              AllOf(HasSubstr("5 | y[i] = fmaxf(x[i], 0);\n"), HasSubstr("aten::relu"),
                    HasSubstr("(times are estimates)")));
}

TEST_F(RealFeedback, ACompileErrorQuotesItsLineOnce) {
  EXPECT_THAT(feedback_on("y[i] = 0;", "x.absent();"),
              AllOf(HasSubstr("\nanswer.cu:9: error: "), Not(HasSubstr("    x.absent();")),
                    HasSubstr("\n     9 | x.absent();\n")));
}

TEST_F(RealFeedback, AnAnswerCannotPrintOrThrowATensor) {
  const std::string printed =
      feedback_on(R"(y[i] = x[i]; printf("%.1f ", x[i]);)", R"(printf("%p\n", &y);)");
  EXPECT_THAT(printed, AllOf(HasSubstr("only where x is negative"), HasSubstr("<address>")));
  const std::string thrown = feedback_on("", "TORCH_CHECK(false, torch::relu(x).cpu());");
  for (const std::string& text : {printed, thrown}) {
    EXPECT_THAT(text, EndsWith(" [cut]\n"));
    EXPECT_LT(std::ranges::count(text, '.'), 50) << text;
  }
}

TEST_F(RealFeedback, AnExceptionHasItsMessageAndNoStackTrace) {
  for (const char* host :
       {"try { x.view({7}); } catch (const c10::Error& e) { throw std::runtime_error(e.what()); }",
        "std::thread([] { torch::zeros({2}).view({7}); }).join();"}) {
    EXPECT_THAT(feedback_on("", host), HasSubstr("shape '[7]' is invalid"));
  }
}

TEST_F(RealFeedback, ACrashShowsWhatWasPrintedLast) {
  EXPECT_THAT(
      feedback_on("", R"(for (int i = 0; i < 200; ++i) printf("%d %p\n", i, &y); abort();)"),
      AllOf(HasSubstr("Aborted"), EndsWith("\n  199 <address>\n")));
}

}  // namespace
}  // namespace warpmark
