#pragma once

// Tables and paragraphs that fit a terminal of 100 columns.

#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

using TableRow = std::vector<std::string>;

// The rows are of one length, and the first is the header. Columns that do not fit go on below,
// where the first column is repeated.
std::string lay_out_table(const std::vector<TableRow>& rows);

// Breaks the line at spaces, and ends it.
std::string lay_out_paragraph(std::string_view line);

}  // namespace warpmark
