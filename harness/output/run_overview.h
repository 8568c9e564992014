#pragma once

// How far a run got with each of its problems.

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <set>

#include "results/store/store.h"

namespace warpmark {

struct ProblemOverview {
  RunProblem problem;
  // The turn that got furthest in each sample that has a verdict: the fastest, if any is correct.
  std::map<int, Outcome> best_by_sample;
  // The samples that have a reply.
  std::set<int> answered_samples;
  // Attempts that running again would take up.
  std::int64_t unfinished = 0;

  // Of all the samples; the first among equals.
  std::optional<Outcome> best() const;
  // Without any verdict, the first that has a reply.
  int best_sample() const;
  int correct_samples() const;
};

struct RunOverview {
  Run run;
  // In the run's order.
  std::vector<ProblemOverview> problems;
};

// As in a score, verdicts after a sample's end are left out.
RunOverview overview_of(const Store& store, Run run);

// Two lines: the name and the model, and what it was judged under.
std::string run_heading(const RunSpec& spec, bool is_complete);

std::string format_overview(const RunOverview& overview);
nlohmann::json overview_json(const RunOverview& overview);

}  // namespace warpmark
