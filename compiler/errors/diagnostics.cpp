#include "compiler/errors/diagnostics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <regex>
#include <set>
#include <utility>

#include "core/support/text.h"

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

std::string code_at(const std::vector<std::string>& lines, std::int64_t number) {
  if (number < 1 || number > std::ssize(lines)) return {};
  return truncate_text(trim(lines[number - 1]), max_line_bytes);
}

// A mistake in a template is reported once for each type that it is instantiated with.
std::string without_types(const std::string& text) {
  static const std::regex arguments("<[^<>]*>");
  static const std::regex floating_type(R"(\b(float|double|(c10::|at::)?(Half|BFloat16))\b)");
  // std::regex recurses for each letter.
  std::string rest = text.substr(0, 1000);
  while (std::regex_search(rest, arguments)) rest = std::regex_replace(rest, arguments, "");
  return std::regex_replace(rest, floating_type, "");
}

struct Error {
  Finding finding;
  bool is_in_source = false;
  // Equal for errors that one mistake causes.
  std::string cause;
  // The other lines of the source that have the same error.
  std::vector<std::int64_t> repeats;
};

Finding with_repeats(Error error) {
  const std::size_t count = error.repeats.size();
  if (count == 0) return error.finding;
  error.repeats.resize(std::min(count, max_listed_lines));
  error.finding.notes.push_back(
      {.text = fmt::format(
           "  (and the same at line{} {}{})", count == 1 ? "" : "s", fmt::join(error.repeats, ", "),
           count > max_listed_lines ? fmt::format(" and {} more", count - max_listed_lines) : "")});
  return error.finding;
}

}  // namespace

Finding compile_error_at(std::string_view file, std::int64_t line, std::string_view text) {
  const std::string place = file.empty() ? "" : fmt::format("{}:{}: ", file, line);
  return {FindingKind::compile_error, place + std::string(text), std::string(file), line};
}

Verdict compile_failure(std::vector<Finding> errors) {
  std::string message;
  const auto add = [&](const auto& part) {
    message += part.text + (part.code.empty() ? "\n" : "\n    " + part.code + "\n");
  };
  for (const Finding& error : errors) {
    add(error);
    std::ranges::for_each(error.notes, add);
  }
  return {.status = Status::compile_error,
          .message = std::string(trim(message)),
          .findings = std::move(errors)};
}

std::vector<Finding> read_errors(std::string_view log, const std::vector<NamedSource>& sources) {
  std::map<std::string, std::vector<std::string>> lines_by_file;
  for (const auto& [name, text] : sources) lines_by_file.emplace(name, split(text, '\n'));
  std::vector<Error> errors;
  std::set<std::string> seen;
  // g++ says what required a template before it gives the error in it.
  std::vector<FindingNote> lead_in;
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

    const Diagnostic read = located.value_or(Diagnostic{.text = with_plain_names(line)});
    Finding finding = compile_error_at(read.file, read.line, read.text);
    finding.text = truncate_text(finding.text, max_line_bytes);
    if (!seen.insert(finding.text).second) continue;
    if (is_in_source) finding.code = code_at(lines_by_file[read.file], read.line);
    if (!starts_error) {
      const FindingNote note{read.line, finding.text, finding.code};
      if (read.text.starts_with("required from")) {
        lead_in = {note};
      } else if (!errors.empty() && notes++ < max_notes_per_error) {
        errors.back().finding.notes.push_back(note);
      }
      continue;
    }
    // One mistake made at many lines must not hide the others.
    const std::string cause = without_types(read.text);
    const auto same = std::ranges::find_if(errors, [&](const Error& error) {
      return error.cause == cause &&
             (!is_in_source || !error.is_in_source || error.finding.file == read.file);
    });
    const bool is_shown = same == errors.end() && errors.size() < max_errors;
    notes = is_shown ? 0 : max_notes_per_error;
    finding.notes = std::exchange(lead_in, {});
    if (is_shown) {
      errors.push_back({finding, is_in_source, cause});
    } else if (same == errors.end()) {
      has_more = true;
    } else if (is_in_source && read.line != same->finding.line &&
               std::ranges::count(same->repeats, read.line) == 0) {
      same->repeats.push_back(read.line);
    }
  }
  if (errors.empty())
    return {compile_error_at("", 0, truncate_text(trim(log), 4 * max_line_bytes))};
  if (has_more) errors.push_back({compile_error_at("", 0, "(further errors left out)")});
  std::vector<Finding> findings;
  std::ranges::transform(errors, std::back_inserter(findings), with_repeats);
  return findings;
}

}  // namespace warpmark
