#include "harness/output/line_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t context_lines = 3;
// Bounds the time and memory that a huge reply can take.
constexpr std::size_t max_table_cells = 4'000'000;

using Lines = std::span<const std::string>;

struct Edit {
  // ' ', '-' or '+'
  char mark = ' ';
  std::string_view line;
};

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

void add_all(std::vector<Edit>& edits, char mark, Lines lines) {
  for (const std::string& line : lines) edits.push_back({mark, line});
}

// Keeps a longest common subsequence.
void add_changes(std::vector<Edit>& edits, Lines from, Lines to) {
  std::size_t i = 0;
  std::size_t j = 0;
  if ((from.size() + 1) * (to.size() + 1) <= max_table_cells) {
    // What the lines from i and from j on have in common.
    std::vector common(from.size() + 1, std::vector<int>(to.size() + 1));
    for (std::size_t row = from.size(); row-- > 0;) {
      for (std::size_t column = to.size(); column-- > 0;) {
        common[row][column] = from[row] == to[column]
                                  ? common[row + 1][column + 1] + 1
                                  : std::max(common[row + 1][column], common[row][column + 1]);
      }
    }
    while (i < from.size() && j < to.size()) {
      if (from[i] == to[j]) {
        edits.push_back({' ', from[i++]});
        ++j;
      } else if (common[i + 1][j] >= common[i][j + 1]) {
        edits.push_back({'-', from[i++]});
      } else {
        edits.push_back({'+', to[j++]});
      }
    }
  }
  add_all(edits, '-', from.subspan(i));
  add_all(edits, '+', to.subspan(j));
}

std::vector<Edit> edits_between(Lines from, Lines to) {
  const std::size_t shorter = std::min(from.size(), to.size());
  std::size_t head = 0;
  while (head < shorter && from[head] == to[head]) ++head;
  std::size_t tail = 0;
  while (head + tail < shorter && from[from.size() - 1 - tail] == to[to.size() - 1 - tail]) ++tail;
  std::vector<Edit> edits;
  add_all(edits, ' ', from.first(head));
  add_changes(edits, from.subspan(head, from.size() - head - tail),
              to.subspan(head, to.size() - head - tail));
  add_all(edits, ' ', from.last(tail));
  return edits;
}

bool is_near_a_change(std::span<const Edit> edits, std::size_t index) {
  const std::size_t first = index - std::min(index, context_lines);
  const std::size_t end = std::min(edits.size(), index + context_lines + 1);
  return std::ranges::any_of(edits.subspan(first, end - first),
                             [](const Edit& edit) { return edit.mark != ' '; });
}

// An empty range is named after the line before it.
std::string range_name(std::size_t lines_before, std::size_t lines) {
  return fmt::format("{},{}", lines_before + (lines == 0 ? 0 : 1), lines);
}

}  // namespace

std::string unified_diff(std::string_view before, std::string_view after) {
  const std::vector<std::string> from = lines_of(before);
  const std::vector<std::string> to = lines_of(after);
  const std::vector<Edit> edits = edits_between(from, to);
  std::string diff;
  std::size_t old_lines = 0;
  std::size_t new_lines = 0;
  // Each round takes a hunk, which may be empty, and the unchanged line after it.
  for (std::size_t i = 0; i < edits.size(); ++i, ++old_lines, ++new_lines) {
    const std::size_t old_start = old_lines;
    const std::size_t new_start = new_lines;
    std::string hunk;
    for (; i < edits.size() && is_near_a_change(edits, i); ++i) {
      hunk += fmt::format("{}{}\n", edits[i].mark, edits[i].line);
      old_lines += edits[i].mark == '+' ? 0 : 1;
      new_lines += edits[i].mark == '-' ? 0 : 1;
    }
    if (hunk.empty()) continue;
    diff += fmt::format("@@ -{} +{} @@\n{}", range_name(old_start, old_lines - old_start),
                        range_name(new_start, new_lines - new_start), hunk);
  }
  return diff;
}

}  // namespace warpmark
