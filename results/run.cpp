#include "results/run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "core/json.h"

namespace warpmark {
namespace {

// Going through JSON means that a setting added later is compared without being listed here.
Json fixed_fields(const RunSpec& spec) {
  Json fields = spec.settings;
  fields.update(Json(spec.generation));
  fields["model"] = spec.model;
  fields["base URL"] = spec.base_url;
  fields["samples"] = spec.samples;
  fields["GPU name"] = spec.device_info.gpu.name;
  return fields;
}

void add_field_conflicts(const Json& stored, const Json& wanted,
                         std::vector<std::string>& conflicts) {
  std::set<std::string> names;
  for (const Json* fields : {&stored, &wanted}) {
    for (const auto& field : fields->items()) names.insert(field.key());
  }
  for (const std::string& name : names) {
    const auto shown = [&](const Json& fields) {
      return fields.contains(name) ? dump_json(fields.at(name)) : "unset";
    };
    if (shown(stored) != shown(wanted)) {
      conflicts.push_back(fmt::format("{} was {}, now {}", name, shown(stored), shown(wanted)));
    }
  }
}

void add_listed(std::string_view label, std::span<const std::string> ids,
                std::vector<std::string>& conflicts) {
  if (ids.empty()) return;
  const std::size_t shown = std::min<std::size_t>(ids.size(), 8);
  conflicts.push_back(fmt::format("{}: {}", label, fmt::join(ids.first(shown), ", ")));
  if (shown < ids.size()) conflicts.back() += fmt::format(" and {} more", ids.size() - shown);
}

void add_problem_conflicts(const RunSpec& stored, const RunSpec& wanted,
                           std::vector<std::string>& conflicts) {
  std::map<std::string_view, std::string_view> unmatched_sources;
  for (const RunProblem& problem : stored.problems) unmatched_sources[problem.id] = problem.source;
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;
  for (const RunProblem& problem : wanted.problems) {
    const auto match = unmatched_sources.extract(problem.id);
    if (match.empty()) {
      added.push_back(problem.id);
    } else if (match.mapped() != problem.source) {
      changed.push_back(problem.id);
    }
  }
  for (const RunProblem& problem : stored.problems) {
    if (unmatched_sources.contains(problem.id)) removed.push_back(problem.id);
  }
  add_listed("problems added", added, conflicts);
  add_listed("problems removed", removed, conflicts);
  add_listed("problems whose source changed", changed, conflicts);
}

}  // namespace

std::vector<std::string> resume_conflicts(const RunSpec& stored, const RunSpec& wanted) {
  std::vector<std::string> conflicts;
  add_field_conflicts(fixed_fields(stored), fixed_fields(wanted), conflicts);
  add_problem_conflicts(stored, wanted, conflicts);
  return conflicts;
}

}  // namespace warpmark
