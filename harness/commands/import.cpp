#include "results/exchange/import.h"

#include <fmt/ranges.h>

#include "core/support/json.h"
#include "core/support/text.h"
#include "harness/commands/exchange.h"
#include "results/score/score.h"
#include "results/store/store.h"
#include "results/text/text_layout.h"

namespace warpmark {
namespace {

template <class Enum>
std::optional<Enum> parse_if_given(const std::optional<std::string>& name) {
  return name ? std::optional(parse_enum<Enum>(*name)) : std::nullopt;
}

Json summary_of(const ImportedRun& run, const ImportCounts& counts) {
  std::map<std::string, std::int64_t> statuses;
  std::int64_t unjudged = std::ssize(run.spec.problems) * run.spec.samples;
  for (const auto& [status, count] : counts.statuses) {
    statuses[name_of(status)] = count;
    unjudged -= count;
  }
  if (unjudged > 0) statuses["pending"] = unjudged;
  return {{"name", run.spec.name},
          {"format", run.spec.origin.value().format},
          {"protocol", run.spec.settings.protocol},
          {"problems", run.spec.problems.size()},
          {"samples", run.spec.samples},
          {"answers", counts.answers},
          {"statuses", statuses}};
}

std::string summary_line(const Json& summary) {
  std::vector<std::string> counts;
  for (const auto& status : summary.at("statuses").items()) {
    counts.push_back(fmt::format("{} {}", status.value().get<std::int64_t>(), status.key()));
  }
  return lay_out_paragraph(fmt::format("Imported '{}' (problems: {}, answers: {}): {}.",
                                       shown_name(summary.at("name").get<std::string>()),
                                       summary.at("problems").get<int>(),
                                       summary.at("answers").get<int>(), fmt::join(counts, ", ")));
}

}  // namespace

ExitCode import_command(const SharedOptions& shared, const ImportArguments& arguments) {
  const Import import =
      read_import(arguments.path, {.name = arguments.name,
                                   .kernelbench = shared.kernelbench,
                                   .baseline_times = arguments.baseline_times,
                                   .level = arguments.level,
                                   .protocol = parse_if_given<Protocol>(shared.protocol),
                                   .precision = parse_if_given<Precision>(shared.precision),
                                   .baseline = parse_if_given<Baseline>(shared.baseline)});
  const bool is_new = Store(shared.database).import_sweep(import.runs);

  Json summaries = Json::array();
  for (std::size_t i = 0; i < import.runs.size(); ++i) {
    summaries.push_back(summary_of(import.runs[i], import.counts[i]));
  }
  if (shared.json) {
    print_json({{"is_new", is_new}, {"runs", summaries}, {"notes", import.notes}});
  } else if (is_new) {
    for (const Json& summary : summaries) fmt::print("{}", summary_line(summary));
    for (const std::string& note : import.notes)
      fmt::print("{}", lay_out_paragraph(shown_name(note)));
  } else {
    fmt::print("'{}' was imported before, and nothing has changed.\n",
               shown_name(import.runs.front().spec.sweep_name()));
  }
  return ExitCode::done;
}

}  // namespace warpmark
