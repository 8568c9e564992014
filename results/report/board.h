#pragma once

// A board ranks the runs whose conditions agree.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/compare/comparability.h"
#include "results/score/score.h"

namespace warpmark {

// Nothing stands for all levels together.
using LevelChoice = std::optional<int>;

// The places that the data allow a run, from 1.
struct Rank {
  // Behind the runs that are clearly ahead of it.
  int best = 1;
  // Ahead of those that are clearly behind.
  int worst = 1;

  bool is_tied() const { return worst > best; }
  bool operator==(const Rank&) const = default;
};

struct Standing {
  // Into the scores that the boards were made of.
  std::size_t run = 0;
  // The run's name, less that of the sweep if the whole board is one.
  std::string label;
  // By p.
  std::map<double, Rank> ranks;
};

struct Board {
  std::vector<Condition> conditions;
  // From the first board.
  std::vector<std::string> differences;
  bool is_estimated = false;
  // Empty for measured times.
  std::string estimate_error;
  // The p of the fast_p that it is sorted by.
  double headline_p = 1;
  // Best first. Levels have entries of their own if there are several.
  std::map<LevelChoice, std::vector<Standing>> standings;
};

// Measured boards come first, and then those with more runs. The scores have p = 0, 1 and 2.
std::vector<Board> make_boards(const std::vector<RunScore>& scores);

const Score& score_at(const RunScore& run, LevelChoice level);

// "all", "1", and "0" for problems outside the catalog.
std::string level_key(LevelChoice level);

}  // namespace warpmark
