#include "results/report/grid.h"

#include <algorithm>

#include "results/score/trajectory.h"

namespace warpmark {

const Outcome* GridSample::best() const {
  const Outcome* best = nullptr;
  for (const auto& [turn, outcome] : turns) {
    if (outcome != nullptr && (best == nullptr || is_better(*outcome, *best))) best = outcome;
  }
  return best;
}

bool is_better(const GridSample& a, const GridSample& b) {
  const Outcome* of_a = a.best();
  const Outcome* of_b = b.best();
  return of_a != nullptr && (of_b == nullptr || is_better(*of_a, *of_b));
}

GridColumn make_grid_column(const std::vector<Outcome>& outcomes,
                            const std::vector<ReplyUsage>& replies) {
  std::map<std::string, std::map<int, std::map<int, const Outcome*>>> turns;
  for (const ReplyUsage& reply : replies) {
    turns[reply.key.problem_id][reply.key.sample][reply.key.turn] = nullptr;
  }
  for (const Outcome& outcome : outcomes) {
    turns[outcome.problem_id][outcome.sample][outcome.turn] = &outcome;
  }
  GridColumn column;
  for (auto& [id, samples] : turns) {
    std::vector<GridSample>& cell = column[id];
    for (auto& [number, of_sample] : samples) cell.push_back({number, std::move(of_sample)});
    std::ranges::stable_sort(cell, [](const auto& a, const auto& b) { return is_better(a, b); });
  }
  return column;
}

}  // namespace warpmark
