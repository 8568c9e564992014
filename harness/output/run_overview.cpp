#include "harness/output/run_overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/support/json.h"
#include "core/support/text.h"
#include "results/score/score.h"
#include "results/score/tally.h"
#include "results/score/trajectory.h"
#include "results/text/text_layout.h"

namespace warpmark {
namespace {

bool is_complete(const RunOverview& overview) {
  return std::ranges::all_of(overview.problems,
                             [](const auto& problem) { return problem.unfinished == 0; });
}

bool is_unscored(const RunSpec& spec, const RunProblem& problem) {
  return spec.settings.protocol == Protocol::strict && !problem.unscored_reason.empty();
}

std::string speedup_cell(const std::optional<Outcome>& best, Protocol protocol) {
  if (!best || !best->speedup) return "-";
  return fmt::format("{}{:.2f}x", is_within_noise(*best, protocol) ? "~" : "", *best->speedup);
}

std::string remarks_on(const RunSpec& spec, const ProblemOverview& problem) {
  const auto best = problem.best();
  return fmt::format("{}{}{}", problem.unfinished > 0 ? " (unfinished)" : "",
                     is_unscored(spec, problem.problem) ? " (unscored)" : "",
                     best && best->is_flagged ? " (doubtful time)" : "");
}

}  // namespace

std::optional<Outcome> ProblemOverview::best() const {
  std::optional<Outcome> best;
  for (const auto& [sample, outcome] : best_by_sample) {
    if (!best || is_better(outcome, *best)) best = outcome;
  }
  return best;
}

int ProblemOverview::best_sample() const {
  if (const auto outcome = best()) return outcome->sample;
  return answered_samples.empty() ? 0 : *answered_samples.begin();
}

int ProblemOverview::correct_samples() const {
  return static_cast<int>(std::ranges::count_if(
      best_by_sample, [](const auto& best) { return best.second.status == Status::correct; }));
}

RunOverview overview_of(const Store& store, Run run) {
  const std::vector<Outcome> outcomes = store.outcomes(run.id);
  const std::vector<ReplyUsage> replies = store.usage(run.id);
  const auto tallies = tally_problems(run.spec, outcomes, replies, {});
  std::map<std::string_view, ProblemOverview> by_id;
  std::set<std::pair<std::string_view, int>> ended;
  for (const Outcome& outcome : outcomes) {
    if (ended.contains({outcome.problem_id, outcome.sample})) continue;
    if (ends_trajectory(run.spec, outcome)) ended.emplace(outcome.problem_id, outcome.sample);
    auto& bests = by_id[outcome.problem_id].best_by_sample;
    Outcome& best = bests.try_emplace(outcome.sample, outcome).first->second;
    if (is_better(outcome, best)) best = outcome;
  }
  for (const ReplyUsage& reply : replies) {
    by_id[reply.key.problem_id].answered_samples.insert(reply.key.sample);
  }

  std::vector<ProblemOverview> problems;
  for (const RunProblem& asked : run.spec.problems) {
    ProblemOverview& problem = problems.emplace_back(std::move(by_id[asked.id]));
    problem.problem = asked;
    const ProblemTally& tally = tallies.at(asked.id);
    problem.unfinished = tally.pending;
    for (const auto& [status, count] : tally.statuses) {
      problem.unfinished += is_retried(status) ? count : 0;
    }
  }
  return {std::move(run), std::move(problems)};
}

std::string run_heading(const RunSpec& spec, bool is_complete) {
  const Settings& settings = spec.settings;
  const std::string device = spec.origin       ? "imported"
                             : spec.has_device ? "device " + settings.device
                                               : "no device yet";
  return lay_out_paragraph(shown_name(
             fmt::format("{} ({}){}", spec.name, spec.model, is_complete ? "" : ": incomplete"))) +
         lay_out_paragraph(shown_name(fmt::format(
             "{}, {}, size {}, protocol {}, {}", device, spec.device_info.gpu.name,
             name_of(settings.size), name_of(settings.protocol), name_of(settings.precision))));
}

std::string format_overview(const RunOverview& overview) {
  const RunSpec& spec = overview.run.spec;
  bool is_estimate = false;
  bool has_noise = false;
  std::size_t id_width = std::string_view("problem").size();
  for (const ProblemOverview& problem : overview.problems) {
    const Outcome best = problem.best().value_or(Outcome());
    is_estimate |= best.timing_source == TimingSource::estimate;
    has_noise |= is_within_noise(best, spec.settings.protocol);
    id_width = std::max(id_width, problem.problem.id.size());
  }
  // The name comes last and is not padded, since some are 80 characters long.
  const auto line = [&](const std::array<std::string, 6>& cells) {
    return shown_name(fmt::format("{:<{}}  {:<14}  {:>14}  {:>7}  {:>6}  {}", cells[0], id_width,
                                  cells[1], cells[2], cells[3], cells[4], cells[5])) +
           '\n';
  };
  std::string text = run_heading(spec, is_complete(overview)) + '\n' +
                     line({"problem", "best", is_estimate ? "speedup (est.)" : "speedup", "correct",
                           "sample", "name"});
  for (const ProblemOverview& problem : overview.problems) {
    const auto best = problem.best();
    text += line({problem.problem.id, best ? name_of(best->status) : "pending",
                  speedup_cell(best, spec.settings.protocol),
                  fmt::format("{}/{}", problem.correct_samples(), spec.samples),
                  best ? std::to_string(best->sample) : "-",
                  problem.problem.name + remarks_on(spec, problem)});
  }
  text += '\n';
  if (is_estimate) text += "Times are estimates, not measurements.\n";
  if (has_noise) text += "A speedup with ~ is within the noise of 1.\n";
  return text +
         shown_name(
             fmt::format("`warpmark show {} PROBLEM` prints the best sample's turns.", spec.name)) +
         '\n';
}

Json overview_json(const RunOverview& overview) {
  const RunSpec& spec = overview.run.spec;
  Json problems = Json::array();
  for (const ProblemOverview& problem : overview.problems) {
    const auto best = problem.best();
    problems.push_back({{"problem", problem.problem.id},
                        {"level", problem.problem.level},
                        {"name", problem.problem.name},
                        {"scored", !is_unscored(spec, problem.problem)},
                        {"status", best ? name_of(best->status) : "pending"},
                        {"speedup", best ? or_null(best->speedup) : Json()},
                        {"timing_source", best ? or_null(best->timing_source) : Json()},
                        {"within_noise", best && is_within_noise(*best, spec.settings.protocol)},
                        {"sample", best ? Json(best->sample) : Json()},
                        {"turn", best ? Json(best->turn) : Json()},
                        {"correct_samples", problem.correct_samples()},
                        {"unfinished", problem.unfinished}});
  }
  return {{"run", spec.name},
          {"model", spec.model},
          {"samples", spec.samples},
          {"complete", is_complete(overview)},
          {"problems", problems}};
}

}  // namespace warpmark
