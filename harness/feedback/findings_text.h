#pragma once

// Errors and warnings for a model, which sees its answer without line numbers.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem/language.h"
#include "core/verdict/finding.h"

namespace warpmark {

class AnswerLines {
 public:
  AnswerLines(std::string_view answer, Language language);

  // "    12 | y[i] = x[i];\n" for a line of its CUDA, or nothing for a line that it lacks. A Python
  // answer's CUDA is its `cuda_sources`.
  std::string quote(std::int64_t line) const;
  std::string quote_python(std::int64_t line) const;

 private:
  std::vector<std::string> cuda_lines_;
  std::vector<std::string> python_lines_;
};

// Each line of `finding` and a newline, and below it the lines that it names as `answer.cu:N`,
// `cuda_sources:N`, `answer.py:N` or as a traceback does.
std::string with_quotes(std::string_view finding, const AnswerLines& answer);

// With its notes, and the code that each names. It ends with a newline.
std::string format_error(const Finding& error);

// The first of each kind, with the answer's lines that it names, and where else it occurs. Each
// ends with a newline.
std::vector<std::string> format_warnings(const std::vector<Finding>& warnings,
                                         const AnswerLines& answer);

}  // namespace warpmark
