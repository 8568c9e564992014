#include "harness/commands/report.h"

#include <fmt/format.h>

#include <fstream>

#include "core/support/files.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "harness/arguments/run_names.h"
#include "harness/output/repeat_command.h"
#include "harness/support/warning.h"
#include "results/report/tables.h"
#include "results/score/score.h"
#include "results/text/escaping.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

enum class ReportFormat { html, markdown, latex, csv, json };

}  // namespace

template <>
struct EnumNames<ReportFormat> {
  static constexpr std::string_view noun = "format";
  static constexpr std::array names{"html", "markdown", "latex", "csv", "json"};
};

namespace {

ReportFormat format_of(const SharedOptions& shared, const ReportArguments& arguments) {
  static const std::map<std::string, ReportFormat> endings{
      {".html", ReportFormat::html}, {".htm", ReportFormat::html}, {".md", ReportFormat::markdown},
      {".tex", ReportFormat::latex}, {".csv", ReportFormat::csv},  {".json", ReportFormat::json}};
  if (!arguments.format.empty()) {
    const std::string name = to_lower(arguments.format);
    const auto by_ending = endings.find('.' + name);
    return by_ending == endings.end() ? parse_enum<ReportFormat>(name) : by_ending->second;
  }
  if (arguments.out.empty() || arguments.out == "-") {
    return shared.json ? ReportFormat::json : ReportFormat::html;
  }
  const auto found = endings.find(to_lower(arguments.out.extension().string()));
  if (found != endings.end()) return found->second;
  throw UsageError("end --out in .html, .md, .tex, .csv or .json, or give --format");
}

std::string tables_in(ReportFormat format, const Store& store, const std::vector<Run>& runs) {
  std::vector<RunScore> scores;
  scores.reserve(runs.size());
  for (const Run& run : runs) scores.push_back(score_run(store, run, default_thresholds(), {1}));
  const Leaderboard leaderboard(std::move(scores));
  if (format == ReportFormat::markdown) return markdown_tables(leaderboard);
  if (format == ReportFormat::latex) return latex_tables(leaderboard);
  if (format == ReportFormat::csv) return csv_table(leaderboard);
  return json_for_terminal(json_tables(leaderboard), 2);
}

// `--out` and `--db` are easily swapped.
void check_may_replace(const fs::path& out) {
  if (fs::is_directory(out) || !out.has_filename()) {
    throw UsageError(fmt::format("{} is a folder; give --out a file's name", out.string()));
  }
  if (!fs::is_regular_file(out)) return;
  std::string start(15, '\0');
  std::ifstream(out, std::ios::binary).read(start.data(), std::ssize(start));
  if (start == "SQLite format 3") {
    throw UsageError(fmt::format("{} is a database; choose another --out", out.string()));
  }
}

void replace_file(const fs::path& out, std::string_view content) {
  check_may_replace(out);
  try {
    if (fs::exists(out) && !fs::is_regular_file(out)) return write_file(out, content);
    const fs::path path = fs::weakly_canonical(fs::absolute(out));
    fs::create_directories(path.parent_path());
    write_file_atomically(path, content);
  } catch (const std::system_error& error) {
    throw UsageError(fmt::format("cannot write {}: {}", out.string(), error.code().message()));
  }
}

std::string page_of(const Store& store, const std::vector<Run>& runs, PageOptions options) {
  options.command_of = repeat_command;
  Page page = make_page(store, runs, options);
  if (page.transcripts_embedded < page.transcripts_stored) {
    warn(
        fmt::format("the page has every figure, and the transcripts of {} of {} samples; "
                    "--transcripts-mib sets how many",
                    page.transcripts_embedded, page.transcripts_stored));
  }
  return std::move(page.html);
}

}  // namespace

ExitCode report_command(const SharedOptions& shared, const ReportArguments& arguments) {
  const ReportFormat format = format_of(shared, arguments);
  // A browser holds no longer string than 512 MiB.
  if (const double mib = arguments.page.max_transcripts_mib; !(mib >= 0 && mib <= 500)) {
    throw UsageError(fmt::format("--transcripts-mib must be from 0 to 500, not {}", mib));
  }
  const bool is_page = format == ReportFormat::html;
  const fs::path out = !arguments.out.empty() ? arguments.out
                       : is_page              ? "warpmark-report.html"
                                              : "-";
  const Store store(shared.database, Store::Access::read_only);
  const std::vector<Run> runs = named_runs(shared, store, arguments.names);
  const std::string text =
      is_page ? page_of(store, runs, arguments.page) : tables_in(format, store, runs);
  if (out == "-") {
    fmt::print("{}", text);
    return ExitCode::done;
  }
  replace_file(out, text);
  if (shared.json) {
    print_json({{"format", format}, {"out", out.string()}});
  } else {
    fmt::print("Wrote {}.\n", printable(out.string()));
  }
  return ExitCode::done;
}

void write_report_page(const SharedOptions& shared, const std::string& name, const fs::path& out,
                       const std::string& title) {
  const Store store(shared.database, Store::Access::read_only);
  replace_file(out, page_of(store, require_runs(shared, store, name), {.title = title}));
}

}  // namespace warpmark
