#include "harness/prompting/prompt.h"

#include <gmock/gmock.h>

#include "core/support/files.h"
#include "core/support/locations.h"
#include "harness/judging/worker.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Prompts : public testing::Test {
 protected:
  std::string prompt(const PromptVariant& variant) const {
    return build_prompt(problem, description, settings, gpu, variant);
  }

  PromptVariant from_file(const std::string& text) const {
    write_file(folder.path() / "mine.md", text);
    return find_prompt_variant("mine.md", folder.path());
  }

  void expect_refusal(const std::string& text, const std::string& message) const {
    EXPECT_THAT([&] { from_file(text); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr(message), Not(HasSubstr("\n")))));
  }

  ProblemFile problem = Catalog::built_in().find("1/19");
  ProblemDescription description{.dims = {{"rows", 3}},
                                 .inputs = {{"x", {3, 5}, "float32"}},
                                 .outputs = {{"output", {3, 5}, "float32"}}};
  Settings settings;
  GpuSpec gpu = load_gpu_spec("H100");
  TemporaryFolder folder;
};

TEST_F(Prompts, EveryBuiltInOneHasTheRulesAndEndsWithTheTask) {
  for (const std::string& name : built_in_prompt_names()) {
    EXPECT_THAT(prompt(find_prompt_variant(name)),
                AllOf(HasSubstr("\n# Rules\n"), HasSubstr("torch::relu(x)"),
                      HasSubstr("- input x: float32 [3, 5]\n"),
                      testing::EndsWith(description.signature() + "\n```\n")))
        << name;
  }
}

TEST_F(Prompts, TheBuiltInOnesDifferInExamplesAndHardware) {
  settings.precision = Precision::fp16;
  EXPECT_THAT(prompt({"zero-shot"}), AllOf(Not(HasSubstr("example")), Not(HasSubstr("<<<"))));
  EXPECT_THAT(prompt({}), AllOf(HasSubstr("scaled_sigmoid_kernel"), Not(HasSubstr("__shared__")),
                                Not(HasSubstr("GB/s"))));
  EXPECT_THAT(prompt({"few-shot"}),
              AllOf(HasSubstr("w[\"gate\"]"), HasSubstr("\n## Tiling in shared memory\n"),
                    HasSubstr("__shared__"), HasSubstr("__shfl_down_sync")));
  EXPECT_THAT(
      prompt({"hardware"}),
      AllOf(HasSubstr("scaled_sigmoid_kernel"), HasSubstr("80 GiB at 3350 GB/s"),
            HasSubstr("| 67 TFLOP/s"), HasSubstr("227 KiB"), HasSubstr("about 20 float32")));
}

TEST_F(Prompts, ACopyOfABuiltInTemplateGivesTheSamePrompt) {
  for (const std::string& name : built_in_prompt_names()) {
    EXPECT_EQ(prompt(from_file(read_file(shared_path("prompts") / (name + ".md")))),
              prompt({name}));
  }
}

TEST_F(Prompts, NamesIgnoreCaseAndAMistypedOneGetsASuggestion) {
  EXPECT_EQ(find_prompt_variant("Few-Shot"), PromptVariant{"few-shot"});
  EXPECT_THAT([] { find_prompt_variant("zeroshot"); },
              ThrowsMessage<UsageError>(HasSubstr("did you mean 'zero-shot'?")));
  EXPECT_THAT([&] { find_prompt_variant("lost.md", folder.path()); },
              ThrowsMessage<UsageError>(AllOf(HasSubstr("cannot read"), HasSubstr("lost.md"))));
}

TEST_F(Prompts, ATemplateKeepsItsHeadingsWhateverEditorSavedIt) {
  const PromptVariant variant = from_file("\xEF\xBB\xBF## Task\r\n### for {{ problem.id }}\r\n");
  EXPECT_EQ(variant, (PromptVariant{"mine", "## Task\n### for {{ problem.id }}\n"}));
  EXPECT_EQ(prompt(variant), "## Task\n### for 1/19\n");
}

TEST_F(Prompts, ATemplateMayLoopAndSetAndDefault) {
  EXPECT_EQ(prompt(from_file("{% set n = dims.rows %}{{ n }} {{ default(absent, \"-\") }} "
                             "{% for x in inputs %}{{ loop.index1 }}{{ x.name }}{{ x.shape.1 }}"
                             "{% endfor %} {% for key, value in dims %}{{ key }}{% endfor %} "
                             "{{ first(inputs).dtype }} {{ n % 2 }}")),
            "3 - 1x5 rows float32 1\n");
}

TEST_F(Prompts, AFaultInATemplateNamesItsFileAndLine) {
  expect_refusal("one\ntwo {{ sorce }}",
                 "mine.md:2: unknown variable 'sorce'; did you mean 'source'?");
  expect_refusal("{% if size == \"full\" %}\n\n{{ gpu.nme }}{% endif %}",
                 "mine.md:3: unknown variable 'gpu.nme'; did you mean 'gpu.name'?");
  expect_refusal("{% for w in weights %}\n{{ w.shap }}{% endfor %}",
                 "mine.md:2: unknown variable 'w.shap'");
  expect_refusal("{{ task }}\n{% if %}{% else", "mine.md:2: ");
  expect_refusal("{{ task }}\n{{ nonsense(1) }}", "mine.md:2: unknown function");
  expect_refusal("{{ seed }}", "unknown variable 'seed'");
  expect_refusal("Write a kernel for {source}.", "uses no variable");
  expect_refusal("", "uses no variable");
}

TEST_F(Prompts, ATemplateCannotIncludeAnother) {
  const std::string other = folder.path() / "other.md";
  write_file(other, "text");
  expect_refusal("{{ task }}\n{% include \"" + other + "\" %}", "mine.md:2: a template cannot");
  expect_refusal("{% extends \"" + other + "\" %}", "mine.md:1: a template cannot");
}

TEST_F(Prompts, WhatOneProblemLacksIsAUsageError) {
  for (const char* text : {"{{ dims.depth }}", "{{ first(weights) }}", "{{ at(weights, 0) }}",
                           "{{ 1 % length(weights) }}", "{{ source + 1 }}"}) {
    const PromptVariant variant = from_file(text);
    EXPECT_THAT([&] { prompt(variant); },
                ThrowsMessage<UsageError>(HasSubstr("for problem 1/19, prompt mine")))
        << text;
  }
}

TEST_F(Prompts, AProblemsSourceIsNeverATemplate) {
  problem.source = "int a[1][1] = {{ size }};\n## if\n{% include \"x\" %} {# a";
  EXPECT_THAT(prompt({}), HasSubstr(problem.source));
  EXPECT_THAT(prompt(from_file("{{ task }}")), HasSubstr(problem.source));
}

TEST_F(Prompts, EveryExampleIsCorrectAndSolvesNoProblemOfTheSuite) {
  const Worker worker;
  const Catalog catalog = Catalog::built_in();
  int examples = 0;
  for (const auto& entry : std::filesystem::directory_iterator(shared_path("prompts/examples"))) {
    if (entry.path().extension() != ".cpp") continue;
    ++examples;
    const ProblemFile example = catalog.find(entry.path());
    const std::string answer =
        read_file(std::filesystem::path(entry.path()).replace_extension(".cu"));
    const Verdict verdict = worker.evaluate(example, answer, settings, gpu);
    EXPECT_EQ(verdict.status, Status::correct) << example.id << ": " << verdict.message;
    EXPECT_THAT(verdict.warnings(), testing::IsEmpty()) << example.id;

    const std::string body = example.source.substr(example.source.rfind("return "));
    for (const ProblemFile& listed : catalog.problems()) {
      EXPECT_THAT(listed.source, Not(HasSubstr(body))) << listed.id;
    }
  }
  EXPECT_EQ(examples, 4);
}

}  // namespace
}  // namespace warpmark
