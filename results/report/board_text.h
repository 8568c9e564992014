#pragma once

// A board in words, which every format for readers shows alike. Nothing here is escaped.

#include <string>
#include <vector>

#include "results/report/board.h"
#include "results/text/text_layout.h"

namespace warpmark {

// "NVIDIA H100, size full, fp32, strict"
std::string board_title(const Board& board);

// What a reader must know before the figures: the conditions, and whether times are estimates.
std::vector<std::string> board_notes(const Board& board);

// "All levels", "Level 2"
std::string level_title(LevelChoice level);

// "1", or "2-4" for a tie.
std::string rank_cell(const Rank& rank);

// fast_0, fast_1, fast_2, the geometric mean and the cost.
TableRow figure_cells(const Score& score);

// The header, and then a row for each run.
std::vector<TableRow> board_table(const Board& board, LevelChoice level,
                                  const std::vector<RunScore>& scores);

// How to read that table.
std::string table_legend(const Board& board);

// Whether the geometric mean cannot be told from 1.
bool is_geomean_within_noise(const Score& score, bool is_estimated);

}  // namespace warpmark
