#pragma once

// What the tables of `score` and the sentences around them share.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "results/score/score.h"

namespace warpmark {

// One run, or several of one sweep that were judged under the same conditions.
using ScoreGroup = std::span<const RunScore>;

// The sum of `count` over the runs' overall scores.
template <class Count>
std::int64_t total(ScoreGroup runs, Count count) {
  std::int64_t sum = 0;
  for (const RunScore& run : runs) sum += std::invoke(count, run.overall);
  return sum;
}

// Those that any of the runs has, and then the pending attempts.
std::vector<std::pair<std::string, std::int64_t>> status_counts(ScoreGroup runs,
                                                                const Score& score);

// "1 problem", "2 problems"
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace warpmark
