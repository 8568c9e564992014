#include "results/text/text_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t page_columns = 100;
constexpr std::string_view gap = "  ";

// A character's later bytes take no room.
std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

std::string lay_out_table(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (std::size_t first = 1, end = 1; first < widths.size(); first = end) {
    std::size_t used = widths[0];
    while (end < widths.size() &&
           (end == first || used + gap.size() + widths[end] <= page_columns)) {
      used += gap.size() + widths[end++];
    }
    if (first > 1) text += '\n';
    for (const TableRow& row : rows) {
      text += fmt::format("{:<{}}", row[0], widths[0]);
      for (std::size_t i = first; i < end; ++i) {
        text += fmt::format("{}{:>{}}", gap, row[i], widths[i]);
      }
      text += '\n';
    }
  }
  return text;
}

std::string lay_out_paragraph(std::string_view line) {
  std::string text;
  std::size_t used = 0;
  for (const std::string& word : split(line, ' ')) {
    if (used > 0) {
      const bool fits = used + 1 + width_of(word) <= page_columns;
      text += fits ? ' ' : '\n';
      used = fits ? used + 1 : 0;
    }
    text += word;
    used += width_of(word);
  }
  return text + '\n';
}

}  // namespace warpmark
