#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

// An ASCII letter, digit or underscore.
bool is_word_character(char c);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string_view first_line(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// How many letters must be added, removed or replaced.
std::size_t edit_distance(std::string_view from, std::string_view to);
// The one of `names` that is fewest edits from `typed`, whatever the letter case. Empty for none.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& names);

// The whole of `text` as a decimal integer, or nothing.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Cuts `text` to about `max_bytes`, between UTF-8 characters, and says that it did.
std::string truncate_text(std::string_view text, std::size_t max_bytes);

// With U+FFFD for each sequence that is not UTF-8.
std::string valid_utf8(std::string_view text);

// The offset of the first, or npos. Text that is copied from a page or a chat often has them.
std::size_t find_no_break_space(std::string_view text);
inline constexpr std::string_view no_break_space_advice =
    "the code has no-break spaces, as pasted text often does; replace them with plain spaces";

// A mangled C++ symbol or type as source code spells it; anything else unchanged.
std::string demangle(const std::string& name);

// Replaces control characters other than newline and tab, so that no text can drive a terminal.
std::string printable(std::string_view text);
// The same on one line, so that a name cannot pass for a row of a table.
std::string shown_name(std::string_view name);

}  // namespace warpmark
