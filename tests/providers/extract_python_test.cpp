#include <gmock/gmock.h>

#include "core/support/text.h"
#include "providers/extract/extract.h"
#include "providers/extract/python_scan.h"

namespace warpmark {
namespace {

using testing::HasSubstr;

const std::string answer = R"(import torch

source = """
#include <torch/extension.h>
Tensor forward(Tensor x) { return x; }  // It's a copy.
"""

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return x // 1
)";
const std::string draft = "import torch\nclass ModelNew(Draft): pass\n";
const std::string cuda = "#include <torch/extension.h>\nT forward(T x) {\n  return x;\n}\n";

std::string fenced(const std::string& code, const std::string& language = "python") {
  return "```" + language + "\n" + code + "```\n";
}

Extraction extract(const std::string& reply) {
  return extract_answer(reply, "stop", Language::python);
}

TEST(ExtractPython, FindsTheAnswerInEachShapeOfReply) {
  const std::vector<std::string> replies{
      fenced(answer),
      fenced(answer, "cpp"),
      "# The answer\nHere's the file:\n" + fenced(answer, "") + "It's fast.",
      fenced(draft) + "Better:\n" + fenced(answer) + fenced("model = ModelNew()\n"),
      fenced(cuda, "cuda") + fenced(answer) + fenced(cuda, "cuda"),
      fenced(answer) + "The class again:\n" + fenced("class ModelNew(Module):\n  ...\n"),
      fenced(answer) + "class ModelNew is the entry point.",
      "<think>" + fenced(draft) + "```\n</think>" + fenced(answer),
      draft + "</think>" + answer,
      draft + "s = '''\n</think>" + answer,
      draft + "s = '''\n" + fenced(answer),
      "```python\n" + answer,
      "```python\n" + draft + fenced(answer),
      "```\nstray\n" + fenced(answer),
      answer + "```\nThat is all.",
      "The code: ```python\n" + answer + "```",
      "Here's the file:\n" + answer + "This returns x.",
      "# Answer\nIt's below\n" + answer + "**Note**: fast.",
      replace_all(fenced(answer), "\n", "\r\n"),
      "1. Save this:\n    " + replace_all(fenced(answer), "\n", "\n    "),
  };
  for (const std::string& reply : replies) EXPECT_EQ(extract(reply).code, answer) << reply;
}

TEST(ExtractPython, KeepsBackticksThatBelongToTheCode) {
  const std::string code = answer +
                           "    '''Use it so:\n    ```\n    ModelNew()\n    ```\n    '''\n"
                           "# ```\nFENCE = '```'\n";
  EXPECT_EQ(extract(fenced(code)).code, code);
  EXPECT_EQ(extract(code).code, code);
}

TEST(ExtractPython, PassesASourceFileByteForByte) {
  for (const std::string& file : {
           "\n# Mine.\n\"\"\"Its </think> text.\"\"\"\n" + answer + "\n\n",
           "N = 4\n" + answer,
           answer + "A stray sentence\n",
           std::string("from mine import Fast\nModelNew = Fast"),
           std::string("import torch\nsource = '''never closed\nclass ModelNew: pass\n"),
       }) {
    EXPECT_EQ(extract(file).code, file);
  }
}

TEST(ExtractPython, NeedsADefinitionOfModelNew) {
  for (const char* code : {"class Model(Module): pass\n", "class ModelNewer: pass\n",
                           "# class ModelNew:\n", "ModelNew()\n"}) {
    const Extraction extraction = extract(fenced(code));
    EXPECT_EQ(extraction.code, std::nullopt) << code;
    EXPECT_THAT(extraction.reason, HasSubstr("defines `ModelNew`"));
  }
}

TEST(ExtractPython, NamesTheLanguageThatWasWanted) {
  EXPECT_THAT(extract(fenced(cuda, "cuda")).reason, HasSubstr("the reply is in CUDA C++"));
  EXPECT_THAT(extract_answer(fenced(answer)).reason, HasSubstr("the reply is in Python"));
  EXPECT_THAT(extract_answer(answer).reason, HasSubstr("the reply is in Python"));
}

// Quadratic work on any of these would outlast the test's time limit.
TEST(ExtractPython, EndsOnHostileText) {
  for (const char* unit : {"'''", "\"", "#", "```\n", "\n", " ", "ModelNew", "import a\n", "\\"}) {
    std::string reply = "import a\n";
    while (reply.size() < (1 << 20)) reply += unit;
    EXPECT_EQ(extract(reply).code, std::nullopt) << unit;
  }
}

TEST(CudaSources, AreFoundOnlyWhereTheirLinesAreCertain) {
  const auto sources = [](const std::string& lines, const std::string& argument) {
    return cuda_sources_of(lines + "\nload_inline(name='a',\n  cuda_sources=" + argument + ")\n");
  };
  EXPECT_EQ(sources("s = '''a\\\nb\\nc\\\\n'''", "s"), "ab\nc\\n");
  EXPECT_EQ(sources("cuda_sources = r\"\"\"\na\\n\"\"\"", "[cuda_sources], b=1"), "\na\\n");
  EXPECT_EQ(sources("s = '''a'''", "header + s"), "");
  EXPECT_EQ(sources("s = '''a'''", "[s, t]"), "");
  EXPECT_EQ(sources("s = '''a''' + t", "s"), "");
  EXPECT_EQ(sources("s = '''a'''\ns = t + s", "s"), "");
  EXPECT_EQ(sources("s = '''a'''\nload_inline(cuda_sources=t)", "s"), "");
}

}  // namespace
}  // namespace warpmark
