#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "core/support/text.h"

namespace warpmark {

// The problems that `2`, `1/19` or `1/1-20` stands for.
struct IdRange {
  std::int64_t level = 0;
  std::int64_t first = 0;
  std::int64_t last = std::numeric_limits<std::int64_t>::max();

  bool holds(int problem_level, int number) const {
    return problem_level == level && number >= first && number <= last;
  }
};

inline std::optional<IdRange> parse_id_range(const std::string& text) {
  const auto halves = split(text, '/');
  const auto level = parse_integer(halves[0]);
  if (!level || halves.size() > 2) return std::nullopt;
  if (halves.size() == 1) return IdRange{*level};
  const auto ends = split(halves[1], '-');
  const auto first = parse_integer(ends.front());
  const auto last = parse_integer(ends.back());
  if (!first || !last || ends.size() > 2) return std::nullopt;
  return IdRange{*level, *first, *last};
}

}  // namespace warpmark
