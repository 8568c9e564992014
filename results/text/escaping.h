#pragma once

// Names, replies and compiler output are a model's or a stranger's. These keep them text in each
// format, whatever their bytes.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace warpmark {

// Each gives one line.
std::string escape_html(std::string_view text);
std::string escape_markdown(std::string_view text);
std::string escape_latex(std::string_view text);

// Empty for null. A text is quoted, and never a formula.
std::string csv_cell(const nlohmann::json& value);

// Ends in a newline. In ASCII, since JSON would let C1 and bidirectional controls through.
std::string json_for_terminal(const nlohmann::json& value, int indent = -1);

// JSON that cannot end the <script> element that holds it.
std::string json_for_html(const nlohmann::json& value);

}  // namespace warpmark
