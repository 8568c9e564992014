#include "harness/output/printing.h"

#include <fmt/format.h>

#include "core/support/json.h"
#include "results/compare/protocol_gap.h"
#include "results/score/score_json.h"
#include "results/score/score_table.h"
#include "results/text/escaping.h"

namespace warpmark {

void print_json(const Json& json) { fmt::print("{}", json_for_terminal(json, 2)); }

void print_scores(const SharedOptions& shared, const Store& store, const std::vector<Run>& runs,
                  const std::vector<Run>& sources, const std::vector<double>& thresholds,
                  const std::vector<int>& ks) {
  std::vector<JudgedRun> judged;
  std::vector<RunScore> scores;
  for (const Run& run : runs) {
    judged.push_back({run.spec, store.outcomes(run.id)});
    scores.push_back(
        score_outcomes(run.spec, judged.back().outcomes, thresholds, ks, store.usage(run.id)));
  }
  for (const Run& source : sources) judged.push_back({source.spec, store.outcomes(source.id)});
  const std::vector<ProtocolGap> gaps = find_protocol_gaps(judged);
  if (shared.json) {
    Json json = scores_json(scores);
    json["protocol_gaps"] = gaps;
    return print_json(json);
  }
  fmt::print("{}{}", format_score_table(scores), gaps.empty() ? "" : "\n");
  for (const ProtocolGap& gap : gaps) fmt::print("{}", format_protocol_gap(gap));
}

}  // namespace warpmark
