#pragma once

// Fitting text that a model or a compiler wrote into a prompt.

#include <cstddef>
#include <string>
#include <string_view>

namespace warpmark {

// As many whole lines as fit. If not even one does, its start, cut between UTF-8 characters.
std::string_view first_lines(std::string_view text, std::size_t max_bytes);
// Likewise from the end.
std::string_view last_lines(std::string_view text, std::size_t max_bytes);

// A Markdown code block, whose fence is longer than any run of backticks in `text`.
std::string fenced(std::string_view text, std::string_view language);

}  // namespace warpmark
