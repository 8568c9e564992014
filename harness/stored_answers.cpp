#include "harness/stored_answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "results/trajectory.h"

namespace warpmark {

std::vector<ProblemFile> stored_problems(const Run& source, const std::string& selection) {
  const std::vector<ProblemFile> selected =
      selection.empty() ? std::vector<ProblemFile>() : Catalog::built_in().select(selection);
  std::vector<ProblemFile> files;
  for (const RunProblem& problem : source.spec.problems) {
    if (!selection.empty() && std::ranges::count(selected, problem.id, &ProblemFile::id) == 0)
      continue;
    files.push_back({.id = problem.id,
                     .level = problem.level,
                     .name = problem.name,
                     .unscored_reason = problem.unscored_reason,
                     .path = problem.name + ".cpp",
                     .source = problem.source});
  }
  if (files.empty()) {
    throw UsageError(fmt::format("the run '{}' has none of those problems", source.spec.name));
  }
  return files;
}

std::vector<RunSpec> specs_for_judging_again(const std::vector<Run>& sources,
                                             const std::string& name) {
  std::vector<RunSpec> specs;
  for (const Run& source : sources) {
    const RunSpec& asked = source.spec;
    Refinement refinement = asked.refinement;
    // Every stored turn is judged, whatever its speedup is now.
    refinement.stop_at_speedup.reset();
    specs.push_back(
        {.name = name + (sources.size() > 1 ? asked.name.substr(asked.sweep.size()) : ""),
         .model = asked.model,
         .base_url = asked.base_url,
         .generation = asked.generation,
         .samples = asked.samples,
         .sweep = name,
         .prompt = asked.prompt,
         .refinement = refinement,
         .prices = asked.prices,
         .answers_from = asked.name});
  }
  return specs;
}

void copy_replies(Store& store, const Run& source, const Run& target) {
  constexpr std::size_t batch_size = 256;
  using Place = std::tuple<std::string, int, int>;
  std::set<std::string> problems;
  for (const RunProblem& problem : target.spec.problems) problems.insert(problem.id);
  std::set<Place> copied;
  for (const ReplyUsage& reply : store.usage(target.id)) {
    copied.emplace(reply.key.problem_id, reply.key.sample, reply.key.turn);
  }
  std::map<Place, bool> ends_sample;
  for (const Outcome& outcome : store.outcomes(source.id)) {
    if (is_retried(outcome.status)) continue;
    ends_sample[{outcome.problem_id, outcome.sample, outcome.turn}] =
        ends_trajectory(source.spec, outcome);
  }

  std::vector<AttemptWrite> batch;
  for (const ReplyUsage& usage : store.usage(source.id)) {
    const AttemptKey& key = usage.key;
    const Place place{key.problem_id, key.sample, key.turn};
    // Only its verdict will tell whether a turn follows it.
    const bool is_undecided =
        source.spec.refinement.stop_at_speedup && !ends_sample.contains(place);
    if (!problems.contains(key.problem_id) || copied.contains(place) || is_undecided) continue;
    StoredReply reply = store.attempt(key).reply.value();
    reply.is_copy = true;
    reply.is_last = reply.is_last || ends_sample[place];
    batch.push_back({{target.id, key.problem_id, key.sample, key.turn}, std::move(reply)});
    if (batch.size() == batch_size) store.save(std::exchange(batch, {}));
  }
  store.save(batch);
}

}  // namespace warpmark
