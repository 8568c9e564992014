#include "compiler/errors/diagnostics.h"

#include <gmock/gmock.h>

namespace warpmark {
namespace {

std::string summary(const std::string& log) {
  return compile_failure(read_errors(log, {{"answer.cu", "first\n  second\nthird"}})).message;
}

TEST(Diagnostics, QuoteTheAnswersOwnLineForEachCompiler) {
  const std::string wanted = "answer.cu:2: error: bad\n    second";
  EXPECT_EQ(summary("answer.cu(2): error: bad\n    rewritten\n    ^\n\n1 error detected"), wanted);
  EXPECT_EQ(summary("answer.cu:2:7: error: bad\n1 error generated."), wanted);
  EXPECT_EQ(summary("answer.cu: In function 'f':\nanswer.cu:2:7: error: bad"), wanted);
}

TEST(Diagnostics, TieAnErrorInAHeaderToTheAnswerAndHideItsFolder) {
  EXPECT_EQ(summary("In file included from /a/b.h:1:\n/opt/torch/T.h:9:1: error: no match\n"
                    "/opt/torch/U.h:3:1: note: in instantiation\nanswer.cu:3:1: note: from here"),
            "T.h:9: error: no match\nanswer.cu:3: note: from here\n    third");
}

TEST(Diagnostics, PutWhatRequiredATemplateAfterTheErrorInIt) {
  EXPECT_EQ(summary("answer.cu:3:1:   required from here\n/opt/T.h:9:1: error: no match"),
            "T.h:9: error: no match\nanswer.cu:3: required from here\n    third");
}

TEST(Diagnostics, DropRepeatsAndStopAfterAFew) {
  std::string log;
  for (int line = 100; line < 200; ++line) {
    const std::string number = std::to_string(line / 2);
    log.append("answer.cu(").append(number).append("): error: e").append(number).append("\n");
  }
  EXPECT_THAT(summary(log),
              testing::StartsWith("answer.cu:50: error: e50\nanswer.cu:51: error: e51\n"));
  EXPECT_THAT(summary(log),
              testing::EndsWith("answer.cu:57: error: e57\n(further errors left out)"));
}

TEST(Diagnostics, LetNoErrorAtManyLinesHideAnother) {
  std::string log;
  for (int line = 2; line < 42; ++line)
    log += "answer.cu(" + std::to_string(line) + "): error: e\n";
  EXPECT_EQ(summary(log + "answer.cu:3:1: error: other"),
            "answer.cu:2: error: e\n    second\n"
            "  (and the same at lines 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14 and 27 more)\n"
            "answer.cu:3: error: other\n    third");
}

TEST(Diagnostics, GiveAnErrorOnceForAllInstantiations) {
  EXPECT_EQ(summary("answer.cu:2:1: error: no 'b' in 'V<P<float>, 1>'\n"
                    "answer.cu:3:1: note: from here\n"
                    "answer.cu:2:1: error: no 'b' in 'V<P<int>, 2>'\n"
                    "answer.cu:2:1: error: no 'c' in 'V<P<int>, 2>'\n"),
            "answer.cu:2: error: no 'b' in 'V<P<float>, 1>'\n    second\n"
            "answer.cu:3: note: from here\n    third\n"
            "answer.cu:2: error: no 'c' in 'V<P<int>, 2>'\n    second");
}

TEST(Diagnostics, KeepThePlaceAsAValue) {
  EXPECT_THAT(read_errors("answer.cu(1): error: bad", {{"answer.cu", " first"}}),
              testing::ElementsAre(Finding{FindingKind::compile_error, "answer.cu:1: error: bad",
                                           "answer.cu", 1, "first"}));
}

TEST(Diagnostics, NameFunctionsAsTheirAuthorDid) {
  EXPECT_EQ(summary("ptxas error   : Entry function "
                    "'_ZN41_GLOBAL__N__00000000_9_answer_cu_daaac7ba3bigEPf' uses too much"),
            "ptxas error   : Entry function '(anonymous namespace)::big(float*)' uses too much");
}

TEST(Diagnostics, KeepErrorsThatHaveNoLine) {
  EXPECT_EQ(summary("ptxas error   : too much shared data"),
            "ptxas error   : too much shared data");
  EXPECT_EQ(summary("out of memory\n"), "out of memory");
}

}  // namespace
}  // namespace warpmark
