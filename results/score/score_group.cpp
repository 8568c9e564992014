#include "results/score/score_group.h"

#include <fmt/format.h>

namespace warpmark {

std::vector<std::pair<std::string, std::int64_t>> status_counts(ScoreGroup runs,
                                                                const Score& score) {
  std::vector<std::pair<std::string, std::int64_t>> counts;
  for (const Status status : all_values<Status>()) {
    if (total(runs, [&](const Score& any) { return any.statuses.at(status); }) > 0) {
      counts.emplace_back(name_of(status), score.statuses.at(status));
    }
  }
  if (total(runs, &Score::pending) > 0) counts.emplace_back("pending", score.pending);
  return counts;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace warpmark
