#pragma once

// The cells of the page's grid: what one run did on one problem.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/records/attempt.h"

namespace warpmark {

struct GridSample {
  int number = 0;
  // By turn. Null for a reply that waits for its verdict.
  std::map<int, const Outcome*> turns;
  // Its place among the page's transcripts, if it has one.
  std::optional<std::size_t> transcript;

  // Null if no turn has been judged.
  const Outcome* best() const;
};

// By their best turns.
bool is_better(const GridSample& a, const GridSample& b);

// By problem id, with the best sample first.
using GridColumn = std::map<std::string, std::vector<GridSample>>;

// The result points into `outcomes`.
GridColumn make_grid_column(const std::vector<Outcome>& outcomes,
                            const std::vector<ReplyUsage>& replies);

}  // namespace warpmark
