#include "results/report/board_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "results/score/score_cells.h"

namespace warpmark {
namespace {

const std::string& value_of(const Board& board, std::string_view condition) {
  return std::ranges::find(board.conditions, condition, &Condition::name)->value;
}

}  // namespace

std::string board_title(const Board& board) {
  return fmt::format("{}, size {}, {}, {}", value_of(board, "device"), value_of(board, "size"),
                     value_of(board, "precision"), value_of(board, "protocol"));
}

std::vector<std::string> board_notes(const Board& board) {
  std::vector<std::string> notes;
  if (board.is_estimated) {
    notes.push_back("Times are estimates, not measurements. " + board.estimate_error);
  }
  if (!board.differences.empty()) {
    notes.push_back(
        fmt::format("Ranked apart from the first board: {}.", fmt::join(board.differences, "; ")));
  }
  std::vector<std::string> conditions;
  for (const auto& [name, value] : board.conditions) {
    if (!value.empty()) conditions.push_back(fmt::format("{} {}", name, value));
  }
  notes.push_back(fmt::format("Conditions: {}.", fmt::join(conditions, "; ")));
  return notes;
}

std::string level_title(LevelChoice level) {
  if (!level) return "All levels";
  return *level == 0 ? "Own problems" : fmt::format("Level {}", *level);
}

std::string rank_cell(const Rank& rank) {
  return rank.is_tied() ? fmt::format("{}-{}", rank.best, rank.worst) : std::to_string(rank.best);
}

TableRow figure_cells(const Score& score) {
  TableRow cells;
  for (const double p : default_thresholds()) {
    cells.push_back(score.problems == 0 ? "-" : share_cell_with_interval(score, p));
  }
  cells.push_back(geomean_text(score.geomean_speedup));
  cells.push_back(cost_cell(score.usage.cost));
  return cells;
}

std::vector<TableRow> board_table(const Board& board, LevelChoice level,
                                  const std::vector<RunScore>& scores) {
  const std::vector<Standing>& standings = board.standings.at(level);
  TableRow header{"Rank", "Run", "Model", "Samples", "Turns"};
  for (const double p : default_thresholds()) {
    header.push_back(share_title(scores[standings.front().run], p));
  }
  header.insert(header.end(), {board.is_estimated ? "Geomean (est.)" : "Geomean", "Cost"});

  std::vector<TableRow> rows{header};
  for (const Standing& standing : standings) {
    const RunSpec& spec = scores[standing.run].spec;
    const Score& score = score_at(scores[standing.run], level);
    TableRow row{rank_cell(standing.ranks.at(board.headline_p)),
                 standing.label + (score.complete() ? "" : " (incomplete)"), spec.model,
                 std::to_string(spec.samples), std::to_string(spec.refinement.turns)};
    const std::size_t geomean_column = row.size() + default_thresholds().size();
    std::ranges::copy(figure_cells(score), std::back_inserter(row));
    if (is_geomean_within_noise(score, board.is_estimated)) row[geomean_column].insert(0, "~");
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string table_legend(const Board& board) {
  return fmt::format(
      "Ranked by fast_{}; a span of ranks is a tie that the data cannot break. Brackets hold 95% "
      "intervals over problems. A range of percentages ends where it would if every unfinished, "
      "unsupported or untimed attempt scored{}. The geomean speedup is of correct samples alone, "
      "and "
      "~ marks one within noise of 1.",
      threshold_name(board.headline_p),
      board.is_estimated && board.headline_p > 0 ? high_end_clause : "");
}

bool is_geomean_within_noise(const Score& score, bool is_estimated) {
  const auto& mean = score.geomean_speedup;
  if (!mean) return false;
  if (mean->interval && mean->interval->low <= 1 && mean->interval->high >= 1) return true;
  // Drawing problems again does not show the estimate's own error.
  return (is_estimated || !mean->interval) && is_near_one(mean->value, is_estimated);
}

}  // namespace warpmark
