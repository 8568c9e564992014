#include "harness/prompting/checkout_prompt.h"

#include <fmt/format.h>

#include "core/problem/python_files.h"
#include "core/support/errors.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "harness/support/python_script.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view family = "kernelbench";
// Not valid in a user's template, so the two kinds cannot be confused.
constexpr std::string_view source_marker = "{{ the problem's file }}";

// The folder above KernelBench/level<L>/.
fs::path root_of(const std::string& name, const fs::path& checkout, const ProblemFile& problem) {
  const fs::path levels =
      checkout.empty() ? fs::absolute(problem.path).lexically_normal().parent_path().parent_path()
                       : find_python_levels(checkout).value_or(checkout / "KernelBench");
  const fs::path root = fs::weakly_canonical(fs::absolute(levels)).parent_path();
  if (std::error_code ignored; fs::is_directory(root / "src", ignored)) return root;
  throw UsageError(
      checkout.empty()
          ? fmt::format("the prompt {} comes from a checkout; name one with --kernelbench", name)
          : fmt::format("the prompt {} needs a whole checkout, and {} has no src/", name,
                        root.string()));
}

}  // namespace

std::vector<std::string> checkout_prompt_names() {
  return {"kernelbench", "kernelbench-zero-shot", "kernelbench-few-shot"};
}

PromptVariant read_checkout_prompt(const std::string& name, const fs::path& checkout,
                                   const ProblemFile& problem, Precision precision,
                                   const std::string& backend) {
  if (problem.language() != Language::python) {
    throw UsageError(fmt::format(
        "the prompt {} asks for Python, but problem {} is in C++; add --kernelbench CHECKOUT", name,
        problem.id));
  }
  const fs::path root = root_of(name, checkout, problem);
  const Json result = run_python_script(
      "checkout_prompt",
      {{"checkout", root},
       {"option",
        name == family ? "one_shot" : replace_all(name.substr(family.size() + 1), "-", "_")},
       {"precision", precision == Precision::tf32 ? Precision::fp32 : precision},
       {"backend", backend},
       {"marker", source_marker}});
  if (result.contains("error")) {
    const std::string error = result["error"];
    throw UsageError(fmt::format("cannot take the prompt {} from {}: {}", name, root.string(),
                                 truncate_text(first_line(error), 300)));
  }
  return {.name = name, .user_template = result.at("prompt")};
}

std::optional<std::string> fill_checkout_prompt(const PromptVariant& variant,
                                                std::string_view source) {
  if (variant.user_template.find(source_marker) == std::string::npos) return std::nullopt;
  return replace_all(variant.user_template, source_marker, source);
}

}  // namespace warpmark
