#include "compiler/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "core/text.h"

namespace warpmark {
namespace {

constexpr std::size_t max_errors = 8;
constexpr int max_notes_per_error = 3;
constexpr std::size_t max_listed_lines = 12;
constexpr std::size_t max_line_bytes = 400;

struct Diagnostic {
  std::string file;
  std::int64_t line = 0;
  std::string text;
};

// "FILE:LINE:COLUMN: text" from the host compilers, "FILE(LINE): text" from NVRTC.
std::optional<Diagnostic> parse_located(std::string_view line) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t text_start = line.find(": ");
  if (text_start == std::string_view::npos || line.starts_with(' ')) return std::nullopt;
  const std::string_view place = line.substr(0, text_start);
  const std::size_t file_end = place.ends_with(')') ? place.rfind('(') : place.find(':');
  if (file_end == std::string_view::npos) return std::nullopt;
  const std::string_view numbers = place.substr(file_end + 1);
  const auto number = parse_integer(numbers.substr(0, numbers.find_first_not_of(digits)));
  if (!number) return std::nullopt;
  return Diagnostic{std::filesystem::path(place.substr(0, file_end)).filename(), *number,
                    std::string(trim(line.substr(text_start + 2)))};
}

bool is_error(std::string_view text) {
  return text.starts_with("error") || text.starts_with("fatal error") ||
         text.starts_with("catastrophic error");
}

// From ptxas or the linker, which know no line.
bool is_tool_error(std::string_view line) {
  if (line.starts_with("ptxas info")) return false;
  // GNU ld starts its lines with its own path.
  if (line.find("multiple definition of") != std::string_view::npos) return true;
  return line.starts_with("ptxas") || line.starts_with("ld") || line.starts_with("error");
}

// ptxas quotes mangled names, and those in an unnamed namespace hold a hash that may vary.
std::string with_plain_names(const std::string& line) {
  std::vector<std::string> parts = split(line, '\'');
  for (std::string& part : parts) {
    if (part.starts_with("_Z")) part = demangle(part);
  }
  return fmt::format("{}", fmt::join(parts, "'"));
}

std::string quoted_line(const std::vector<std::string>& lines, std::int64_t number) {
  if (number < 1 || number > std::ssize(lines)) return {};
  return fmt::format("    {}\n", truncate_text(trim(lines[number - 1]), max_line_bytes));
}

struct Error {
  // Empty outside the sources.
  std::string file;
  // Without its place.
  std::string text;
  // The error and its notes, each with the line that it quotes.
  std::string report;
  // The other lines of the source that have the same error.
  std::vector<std::int64_t> repeats;
};

std::string format_error(Error error) {
  if (error.repeats.empty()) return error.report;
  const std::size_t count = error.repeats.size();
  error.repeats.resize(std::min(count, max_listed_lines));
  return fmt::format(
      "{}  (and the same at line{} {}{})\n", error.report, count == 1 ? "" : "s",
      fmt::join(error.repeats, ", "),
      count > max_listed_lines ? fmt::format(" and {} more", count - max_listed_lines) : "");
}

}  // namespace

std::string summarise_errors(std::string_view log, std::string_view file_name,
                             std::string_view source) {
  return summarise_errors(log, {{file_name, source}});
}

std::string summarise_errors(std::string_view log, const std::vector<NamedSource>& sources) {
  std::map<std::string, std::vector<std::string>> lines_by_file;
  for (const auto& [name, text] : sources) lines_by_file.emplace(name, split(text, '\n'));
  std::vector<Error> errors;
  std::set<std::string> seen;
  // g++ says what required a template before it gives the error in it.
  std::string lead_in;
  int notes = 0;
  bool has_more = false;
  for (const std::string& line : split(log, '\n')) {
    const auto located = parse_located(line);
    const bool starts_error = located ? is_error(located->text) : is_tool_error(line);
    const bool is_in_source = located && lines_by_file.contains(located->file);
    // A note in the source is what ties an error inside a header to the author's code.
    const bool is_useful_note =
        located && (is_in_source || located->text.starts_with("note: cand"));
    if (!starts_error && !is_useful_note) continue;

    const std::string text = located ? located->text : with_plain_names(line);
    const std::string entry =
        truncate_text(located ? fmt::format("{}:{}: {}", located->file, located->line, text) : text,
                      max_line_bytes);
    if (!seen.insert(entry).second) continue;
    std::string report = entry + "\n";
    if (is_in_source) report += quoted_line(lines_by_file[located->file], located->line);
    if (!starts_error) {
      if (text.starts_with("required from")) {
        lead_in = report;
      } else if (!errors.empty() && notes++ < max_notes_per_error) {
        errors.back().report += report;
      }
      continue;
    }
    const std::string file = is_in_source ? located->file : "";
    // One mistake made at many lines must not hide the others.
    const auto same = std::ranges::find_if(errors, [&](const Error& error) {
      return error.text == text && (file.empty() || error.file.empty() || error.file == file);
    });
    const bool is_shown = same == errors.end() && errors.size() < max_errors;
    notes = is_shown ? 0 : max_notes_per_error;
    if (is_shown) {
      errors.push_back({file, text, report + lead_in});
    } else if (same == errors.end()) {
      has_more = true;
    } else if (is_in_source) {
      same->repeats.push_back(located->line);
    }
    lead_in.clear();
  }
  if (errors.empty()) return truncate_text(trim(log), 4 * max_line_bytes);
  std::string summary;
  for (const Error& error : errors) summary += format_error(error);
  return has_more ? summary + "(further errors left out)" : std::string(trim(summary));
}

}  // namespace warpmark
