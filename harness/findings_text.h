#pragma once

// Errors and warnings for a model, which sees its answer without line numbers.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

class AnswerLines {
 public:
  explicit AnswerLines(std::string_view answer);

  // "    12 | y[i] = x[i];\n", or nothing for a line that the answer lacks.
  std::string quote(std::int64_t line) const;

 private:
  std::vector<std::string> lines_;
};

// Each line of `finding` and a newline, and below it the lines that it names as `answer.cu:N`.
std::string with_quotes(std::string_view finding, const AnswerLines& answer);

// A compiler's summary as one text for each error, with its notes and without its quotations.
std::vector<std::string> split_errors(std::string_view summary);

// What may differ between two findings that are the same, besides their lines.
enum class Variation { template_arguments, numbers };

// The first of each kind, with the answer's lines that it names, and where else it occurs. Each
// ends with a newline.
std::vector<std::string> format_findings(const std::vector<std::string>& findings,
                                         Variation variation, const AnswerLines& answer);

}  // namespace warpmark
