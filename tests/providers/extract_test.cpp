#include "providers/extract/extract.h"

#include <gmock/gmock.h>

namespace warpmark {
namespace {

using testing::HasSubstr;

const std::string answer =
    "#include <torch/extension.h>\ntorch::Tensor forward(torch::Tensor x) {\n  return x;\n}\n";
const std::string draft = "torch::Tensor forward(torch::Tensor x) { return draft; }\n";

std::string fenced(const std::string& code, const std::string& language = "cpp") {
  return "```" + language + "\n" + code + "```\n";
}

TEST(Extract, FindsTheAnswerInEachShapeOfReply) {
  for (const std::string& reply : {
           fenced(answer),
           "Here's the kernel:\n" + fenced(answer, "") + "It's fast.",
           fenced(draft) + "Better:\n" + fenced(answer, "cuda") + fenced("auto y = forward(x);\n"),
           fenced(answer) + fenced("torch::Tensor forward(torch::Tensor x);\n"),
           fenced(answer) + fenced("source = '''\n" + draft + "'''\n", "python"),
           fenced(answer) + "So " + draft,
           "<think>" + fenced(draft) + "```\n</think>" + fenced(answer),
           fenced(draft) + "</think>" + answer,
           "// hmm\nT forward() {}\n</think>" + answer,
           "```cpp\n" + answer,
           "```cpp\n" + draft + fenced(answer),
           "```\nstray\n" + fenced(answer),
           answer + "```\nThat is all.",
           "The code: ```cpp\n" + answer + "```",
           "~~~cpp\n" + answer + "~~~",
           "Here's the file:\n" + answer + "\nIt returns x.",
       }) {
    EXPECT_EQ(extract_answer(reply, "stop").code, answer) << reply;
  }
}

TEST(Extract, AcceptsAFenceOnTheLastLineOfCode) {
  EXPECT_EQ(extract_answer("```cpp\nT forward() {}```").code, "T forward() {}");
}

TEST(Extract, GivesABlockPlainLineEnds) {
  EXPECT_EQ(extract_answer("```cpp\r\nT forward() {\r\n}\r\n```\r\n").code, "T forward() {\n}\n");
}

TEST(Extract, PassesASourceFileByteForByte) {
  for (const std::string& file : {
           "\n\n" + answer + "\n\n",
           "/*\n" + fenced(draft) + "*/\n" + answer + "// </think>",
           "using namespace std\n" + answer,
           "constexpr int n = 1'000;\n" + answer,
           std::string("#include <a>\r\nT forward() {\r\n}\r\n"),
           std::string("auto forward(T x = f(1))\n    -> std::vector<T> { unfinished"),
       }) {
    EXPECT_EQ(extract_answer(file).code, file);
  }
}

TEST(Extract, NeedsADefinitionOfForward) {
  for (const char* code :
       {"T forward(T x);\n", "// T forward(T x) {}\n", "T my_forward(T x) {}\n",
        "T Net::forward(T x) {}\n", "void f() { if (forward(x)) {} }\n",
        "auto s = \"forward() {\";\n", "def forward(self, x) -> T:\n  return {}\n"}) {
    const Extraction extraction = extract_answer(fenced(code, ""));
    EXPECT_EQ(extraction.code, std::nullopt) << code;
    EXPECT_THAT(extraction.reason, HasSubstr("defines `forward`"));
  }
}

TEST(Extract, SaysWhyThereIsNoAnswer) {
  EXPECT_EQ(extract_answer(fenced(answer), "length").code, std::nullopt);
  EXPECT_THAT(extract_answer(fenced(answer), "length").reason, HasSubstr("cut off"));
  EXPECT_THAT(extract_answer("", "context_overflow").reason, HasSubstr("context"));
  EXPECT_THAT(extract_answer("", "content_filter").reason, HasSubstr("filter"));
  EXPECT_THAT(extract_answer(" \n", "stop").reason, HasSubstr("empty"));
  EXPECT_THAT(extract_answer("<think>" + fenced(draft)).reason, HasSubstr("reasoning"));
}

// Quadratic work on any of these would outlast the test's time limit.
TEST(Extract, EndsOnHostileText) {
  for (const char* unit : {"forward(", "forward()->", "```\n", "`", "<think>", "/*", "\\\"", "'",
                           "\"\\\n", "R\"(", "\r\n", "\n#include"}) {
    std::string reply = "#include\n";
    while (reply.size() < (2 << 20)) reply += unit;
    EXPECT_EQ(extract_answer(reply).code, std::nullopt) << unit;
  }
}

}  // namespace
}  // namespace warpmark
