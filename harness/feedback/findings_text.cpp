#include "harness/feedback/findings_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

#include "core/support/text.h"
#include "harness/feedback/excerpts.h"
#include "providers/extract/python_scan.h"

namespace warpmark {
namespace {

// What stands before a line's number.
using Prefixes = std::span<const std::string_view>;
constexpr std::array<std::string_view, 2> cuda_places{"answer.cu:", "cuda_sources:"};
constexpr std::array<std::string_view, 2> python_places{"answer.py:", "answer.py\", line "};

constexpr std::size_t max_quoted_bytes = 200;
constexpr std::size_t max_listed_lines = 12;

std::vector<std::int64_t> lines_named(std::string_view whole, Prefixes prefixes = cuda_places) {
  std::vector<std::int64_t> lines;
  for (const std::string_view prefix : prefixes) {
    std::string_view text = whole;
    for (auto at = text.find(prefix); at != text.npos; at = text.find(prefix)) {
      text.remove_prefix(at + prefix.size());
      if (const auto line = parse_integer(text.substr(0, text.find_first_not_of("0123456789")))) {
        lines.push_back(*line);
      }
    }
  }
  return lines;
}

std::string quoted(std::int64_t line, std::string_view code) {
  if (trim(code).empty()) return "";
  return fmt::format("{:>6} | {}\n", line,
                     printable(valid_utf8(truncate_text(trim(code), max_quoted_bytes))));
}

std::string quote_from(const std::vector<std::string>& lines, std::int64_t line) {
  return line < 1 || line > std::ssize(lines) ? "" : quoted(line, lines[line - 1]);
}

struct Group {
  const Finding* first;
  int repeats = 0;
  std::set<std::int64_t> other_lines;
};

std::string describe_repeats(const Group& group) {
  if (group.repeats == 0) return "";
  std::vector<std::int64_t> lines(group.other_lines.begin(), group.other_lines.end());
  lines.resize(std::min(lines.size(), max_listed_lines));
  const std::string places =
      lines.empty()
          ? ""
          : fmt::format(", at line{} {}{}", lines.size() == 1 ? "" : "s", fmt::join(lines, ", "),
                        lines.size() < group.other_lines.size() ? " and others" : "");
  return fmt::format("  (and {} more like it{})\n", group.repeats, places);
}

}  // namespace

AnswerLines::AnswerLines(std::string_view answer, Language language)
    : cuda_lines_(split(answer, '\n')) {
  if (language == Language::cpp) return;
  python_lines_ = std::exchange(cuda_lines_, split(cuda_sources_of(answer), '\n'));
}

std::string AnswerLines::quote(std::int64_t line) const { return quote_from(cuda_lines_, line); }

std::string AnswerLines::quote_python(std::int64_t line) const {
  return quote_from(python_lines_, line);
}

std::string with_quotes(std::string_view finding, const AnswerLines& answer) {
  std::string text;
  std::set<std::int64_t> quoted_cuda;
  std::set<std::int64_t> quoted_python;
  const std::vector<std::string> rows = split(finding, '\n');
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    text += *row + "\n";
    // Python and the compilers saw the very text, so a quotation of theirs is the better one.
    if (row + 1 != rows.end() && row[1].starts_with("    ")) continue;
    for (const std::int64_t line : lines_named(*row)) {
      if (quoted_cuda.insert(line).second) text += answer.quote(line);
    }
    for (const std::int64_t line : lines_named(*row, python_places)) {
      if (quoted_python.insert(line).second) text += answer.quote_python(line);
    }
  }
  return text;
}

std::string format_error(const Finding& error) {
  std::string text;
  const auto add = [&](const auto& part) {
    text += part.text + "\n" + quoted(part.line, part.code);
  };
  add(error);
  std::ranges::for_each(error.notes, add);
  return text;
}

std::vector<std::string> format_warnings(const std::vector<Finding>& warnings,
                                         const AnswerLines& answer) {
  std::vector<Group> groups;
  for (const Finding& warning : warnings) {
    const auto same = std::ranges::find(groups, warning.kind,
                                        [](const Group& group) { return group.first->kind; });
    if (same == groups.end() || warning.kind == FindingKind::other) {
      groups.push_back({&warning});
      continue;
    }
    ++same->repeats;
    if (warning.line != 0 && warning.line != same->first->line)
      same->other_lines.insert(warning.line);
  }
  std::vector<std::string> texts;
  texts.reserve(groups.size());
  for (const Group& group : groups) {
    texts.push_back(with_quotes(group.first->text, answer) + describe_repeats(group));
  }
  return texts;
}

}  // namespace warpmark
