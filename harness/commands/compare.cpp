#include <fmt/ranges.h>

#include "core/support/json.h"
#include "core/support/text.h"
#include "harness/arguments/run_names.h"
#include "harness/commands/exchange.h"
#include "results/compare/agreement.h"
#include "results/compare/comparison.h"
#include "results/score/score.h"
#include "results/text/text_layout.h"

namespace warpmark {
namespace {

std::string why_unpaired(const Agreement& agreement) {
  std::string text;
  for (const ComparedSide* side : {&agreement.a, &agreement.b}) {
    if (side->runs.size() == 1) continue;
    std::vector<std::string> names;
    names.reserve(side->runs.size());
    for (const Run& run : side->runs) names.push_back(run.spec.name);
    text += lay_out_paragraph(
        shown_name(fmt::format("'{}' is a sweep. To pair scores, name one of its runs: {}",
                               side->name, fmt::join(names, ", "))));
  }
  return text;
}

}  // namespace

ExitCode compare_command(const SharedOptions& shared, const std::string& a, const std::string& b) {
  const Store store(shared.database, Store::Access::read_only);
  const Agreement agreement = find_agreement(store, {a, require_runs(shared, store, a)},
                                             {b, require_runs(shared, store, b)});
  std::optional<Comparison> comparison;
  if (agreement.a.runs.size() == 1 && agreement.b.runs.size() == 1) {
    comparison = compare_scores(score_run(store, agreement.a.runs.front()),
                                score_run(store, agreement.b.runs.front()));
  }
  if (shared.json) {
    Json json = agreement_json(store, agreement);
    json["paired"] = comparison ? comparison_json(*comparison) : Json();
    print_json(json);
  } else {
    fmt::print("== Scores, problem by problem\n\n{}\n== Verdicts on the same answers\n\n{}",
               comparison ? format_comparison(*comparison) : why_unpaired(agreement),
               format_agreement(store, agreement));
  }
  return ExitCode::done;
}

}  // namespace warpmark
