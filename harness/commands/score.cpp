#include "harness/commands/score.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.h"
#include "core/text.h"
#include "results/protocol_gap.h"
#include "results/score_json.h"
#include "results/score_table.h"

namespace warpmark {
namespace {

std::vector<Run> named_runs(const SharedOptions& shared, const Store& store,
                            const std::vector<std::string>& names) {
  if (names.empty()) return store.runs();
  std::vector<Run> runs;
  for (const std::string& name : names) {
    for (Run& run : require_runs(shared, store, name)) {
      if (std::ranges::count(runs, run.id, &Run::id) == 0) runs.push_back(std::move(run));
    }
  }
  return runs;
}

// A run with too few samples only goes without that k, unless no run has enough.
void check_ks(const std::vector<int>& ks, const std::vector<Run>& runs) {
  if (ks.empty() || runs.empty()) return;
  int most_samples = 0;
  for (const Run& run : runs) most_samples = std::max(most_samples, run.spec.samples);
  if (const int k = std::ranges::max(ks); k > most_samples) {
    throw UsageError(fmt::format(
        "--k {0} needs {0} samples of each problem, and the most here is {1}", k, most_samples));
  }
}

}  // namespace

void print_json(const Json& json) { fmt::print("{}\n", dump_json(json, 2)); }

void print_scores(const SharedOptions& shared, const Store& store, const std::vector<Run>& runs,
                  const std::vector<Run>& sources, const ScoreOptions& options) {
  std::vector<JudgedRun> judged;
  std::vector<RunScore> scores;
  for (const Run& run : runs) {
    judged.push_back({run.spec, store.outcomes(run.id)});
    scores.push_back(score_outcomes(run.spec, judged.back().outcomes, options.thresholds,
                                    options.ks, store.usage(run.id)));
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

std::vector<Run> require_runs(const SharedOptions& shared, const Store& store,
                              const std::string& name) {
  if (std::vector<Run> runs = store.find_runs(name); !runs.empty()) return runs;
  std::vector<std::string> names;
  for (const Run& run : store.runs()) names.insert(names.end(), {run.spec.sweep, run.spec.name});
  const std::string hint =
      names.empty() ? "" : fmt::format(" (the nearest is '{}')", nearest_name(name, names));
  throw UsageError(fmt::format("{} has no run named '{}'{}; `warpmark score` shows them all",
                               shared.database.string(), name, hint));
}

ExitCode score_command(const SharedOptions& shared, const ScoreOptions& options) {
  const Store store(shared.database, Store::Access::read_only);
  const std::vector<Run> runs = named_runs(shared, store, options.names);
  check_ks(options.ks, runs);
  print_scores(shared, store, runs, {}, options);
  return ExitCode::done;
}

}  // namespace warpmark
