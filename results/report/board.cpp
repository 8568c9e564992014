#include "results/report/board.h"

#include <algorithm>
#include <tuple>

#include "core/settings/estimate_fit.h"
#include "results/compare/paired.h"
#include "results/score/score_cells.h"

namespace warpmark {
namespace {

struct Group {
  std::vector<Condition> conditions;
  std::vector<std::size_t> runs;
};

std::vector<Group> group_runs(const std::vector<RunScore>& scores) {
  std::vector<Group> groups;
  for (std::size_t run = 0; run < scores.size(); ++run) {
    const std::vector<Condition> conditions = conditions_of(scores[run]);
    auto group = std::ranges::find_if(groups, [&](const Group& other) {
      return differences_from(other.conditions, conditions).empty();
    });
    if (group == groups.end()) group = groups.insert(group, {conditions});
    group->runs.push_back(run);
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      if (!conditions[i].value.empty()) group->conditions[i] = conditions[i];
    }
  }
  std::ranges::stable_sort(groups, {}, [&](const Group& group) {
    const RunScore& first = scores[group.runs.front()];
    return std::tuple(!first.spec.has_device, is_estimated(first), -std::ssize(group.runs));
  });
  return groups;
}

// A value for each problem.
struct Shares {
  std::vector<double> reached;
  // No run is behind for an attempt that is unfinished, unsupported or untimed.
  std::vector<double> within_reach;
};

std::vector<std::string> problems_at(const RunScore& run, LevelChoice level) {
  std::vector<std::string> ids;
  for (const auto& [id, problem] : run.problems) {
    if (!level || problem.level == *level) ids.push_back(id);
  }
  sort_for_pairing(ids);
  return ids;
}

Shares shares_of(const RunScore& run, const std::vector<std::string>& ids, double p) {
  Shares shares;
  for (const std::string& id : ids) {
    const ProblemScore& problem = run.problems.at(id);
    shares.reached.push_back(problem.fast_p.at(p));
    shares.within_reach.push_back(problem.fast_p_upper.at(p));
  }
  return shares;
}

std::vector<Rank> rank(const std::vector<Shares>& runs, const Bootstrap& bootstrap) {
  std::vector<Rank> ranks(runs.size(), {.worst = static_cast<int>(runs.size())});
  for (std::size_t a = 0; a < runs.size(); ++a) {
    for (std::size_t b = 0; b < runs.size(); ++b) {
      const auto lead = paired_difference(runs[a].reached, runs[b].within_reach, bootstrap);
      if (lead.mean <= 0 || !lead.is_clear()) continue;
      --ranks[a].worst;
      ++ranks[b].best;
    }
  }
  return ranks;
}

std::string label_of(const RunSpec& spec, const Group& group, const std::vector<RunScore>& scores) {
  const std::string prefix = spec.sweep_name() + '/';
  const bool is_one_sweep = std::ranges::all_of(
      group.runs, [&](std::size_t run) { return scores[run].spec.name.starts_with(prefix); });
  return spec.name.substr(is_one_sweep ? prefix.size() : 0);
}

std::vector<Standing> standings_of(const Group& group, const std::vector<RunScore>& scores,
                                   LevelChoice level, double headline_p) {
  std::vector<Standing> standings;
  standings.reserve(group.runs.size());
  for (const std::size_t run : group.runs) {
    standings.push_back({run, label_of(scores[run].spec, group, scores)});
  }
  // Where speeds tell nothing, every threshold ranks as fast_0 does.
  const auto ranking = [&](double p) { return tells_speed(scores[group.runs.front()]) ? p : 0; };
  std::ranges::stable_sort(standings, std::greater(), [&](const Standing& standing) {
    const auto& fast_p = score_at(scores[standing.run], level).fast_p;
    return std::tuple(fast_p.at(headline_p), fast_p.at(0), fast_p.at(ranking(1)),
                      fast_p.at(ranking(2)));
  });
  const std::vector<std::string> ids = problems_at(scores[group.runs.front()], level);
  const Bootstrap bootstrap(ids.size());
  for (const double p : default_thresholds()) {
    std::vector<Shares> shares;
    shares.reserve(standings.size());
    for (const Standing& of : standings)
      shares.push_back(shares_of(scores[of.run], ids, ranking(p)));
    for (auto standing = standings.begin(); const Rank& place : rank(shares, bootstrap)) {
      (standing++)->ranks[p] = place;
    }
  }
  return standings;
}

}  // namespace

std::vector<Board> make_boards(const std::vector<RunScore>& scores) {
  std::vector<Board> boards;
  const std::vector<Group> groups = group_runs(scores);
  for (const Group& group : groups) {
    const RunScore& first = scores[group.runs.front()];
    Board board{.conditions = group.conditions,
                .differences = differences_from(groups.front().conditions, group.conditions),
                .is_estimated = is_estimated(first)};
    if (board.is_estimated) board.estimate_error = describe_estimate_error(first.spec.settings);
    if (!tells_speed(first)) board.headline_p = 0;
    board.standings[std::nullopt] = standings_of(group, scores, std::nullopt, board.headline_p);
    for (const auto& [level, score] : first.levels) {
      if (first.levels.size() == 1) break;
      board.standings[level] = standings_of(group, scores, level, board.headline_p);
    }
    boards.push_back(std::move(board));
  }
  return boards;
}

const Score& score_at(const RunScore& run, LevelChoice level) {
  return level ? run.levels.at(*level) : run.overall;
}

std::string level_key(LevelChoice level) { return level ? std::to_string(*level) : "all"; }

}  // namespace warpmark
