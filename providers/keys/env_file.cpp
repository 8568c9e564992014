#include "providers/keys/env_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_blank_or_comment(std::string_view line) {
  return trim(line).empty() || trim(line).starts_with('#');
}

std::string_view without_export(std::string_view name) {
  const std::size_t space = name.find_first_of(" \t");
  if (space == npos || to_lower(name.substr(0, space)) != "export") return name;
  return trim(name.substr(space));
}

// The offset of the quote that closes the one with which `text` starts.
std::size_t closing_quote(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) return at;
    if (text[at] == '\\' && text.front() == '"') ++at;
  }
  return npos;
}

// Reads the entry with which `text` starts, and leaves `text` within the entry's last line.
EnvFile::Entry take_entry(std::string_view& text) {
  const std::size_t equals = first_line(text).find('=');
  const std::string_view name = without_export(trim(text.substr(0, equals)));
  if (equals == npos || !is_variable_name(name)) throw UsageError("expected NAME=VALUE");
  text.remove_prefix(equals + 1);

  const std::string_view bare = first_line(text);
  if (!trim(bare).starts_with('"') && !trim(bare).starts_with('\'')) {
    const std::size_t comment = std::min(bare.find(" #"), bare.find("\t#"));
    return {std::string(name), std::string(trim(bare.substr(0, comment)))};
  }
  // It may span lines, as the certificates that other programs keep in the same file do.
  text.remove_prefix(text.find_first_of("\"'"));
  const std::size_t end = closing_quote(text);
  if (end == npos || !is_blank_or_comment(first_line(text.substr(end + 1)))) {
    throw UsageError("a quoted value must end with its closing quote");
  }
  const std::string_view value = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  return {std::string(name), std::string(value)};
}

bool is_misspelling(const std::string& typed, const std::string& wanted) {
  const std::size_t edits = edit_distance(to_lower(typed), to_lower(wanted));
  return edits == 1 || edits == 2;
}

}  // namespace

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  });
}

EnvFile::EnvFile(std::filesystem::path path) : path_(std::move(path)) {
  const std::string content = read_user_text(path_);
  std::string_view rest = content;
  for (int line = 1; !rest.empty(); ++line) {
    if (!is_blank_or_comment(first_line(rest))) {
      try {
        entries_.push_back(take_entry(rest));
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}: {}", place(line), error.what()));
      }
      entries_.back().line = line;
      line += static_cast<int>(std::ranges::count(entries_.back().value, '\n'));
    }
    rest.remove_prefix(std::min(first_line(rest).size() + 1, rest.size()));
  }
}

EnvFile EnvFile::in_working_folder() {
  std::error_code ignored;
  // A Python environment is often called .env too.
  const bool exists =
      std::filesystem::exists(".env", ignored) && !std::filesystem::is_directory(".env", ignored);
  return exists ? EnvFile(".env") : EnvFile();
}

const EnvFile::Entry* EnvFile::find(std::string_view name) const {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
    return to_lower(entry.name) == to_lower(name);
  });
  return found == entries_.rend() ? nullptr : &*found;
}

std::optional<std::string> EnvFile::misspelling_of(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    for (const Entry& entry : entries_) {
      if (is_misspelling(entry.name, name)) {
        return fmt::format("{} sets {}; did you mean {}?", place(entry.line), entry.name, name);
      }
    }
  }
  return std::nullopt;
}

std::string EnvFile::place(int line) const {
  return fmt::format("{} line {}", path_.string(), line);
}

}  // namespace warpmark
