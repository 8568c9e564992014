#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "results/records/attempt.h"
#include "results/records/prices.h"

namespace warpmark {

// What some replies took. A total is missing until a reply has the counts for it.
struct Usage {
  std::int64_t replies = 0;
  // They lack the prompt's count or the completion's, which makes the totals too low.
  std::int64_t replies_without_counts = 0;
  std::int64_t refused_replies = 0;
  std::int64_t cut_off_replies = 0;
  // Of any of them.
  std::set<std::string> dropped_options;
  std::optional<std::int64_t> prompt_tokens;
  std::optional<std::int64_t> completion_tokens;
  // Among the completion tokens.
  std::optional<std::int64_t> reasoning_tokens;
  std::optional<double> cost;

  void add(const ReplyUsage& reply, const std::optional<Prices>& prices);
  // Of prompts and completions.
  std::optional<std::int64_t> tokens() const;
};

ReplyUsage usage_of(const StoredReply& reply);

// By the prices, or what the server says that it charged if that is more. Nothing without prices,
// or without either count.
std::optional<double> cost_of(const ReplyUsage& reply, const std::optional<Prices>& prices);

// Adds to a total that is missing while all its parts are.
template <class Number>
void add_known(std::optional<Number>& total, const std::optional<Number>& part) {
  if (part) total = total.value_or(0) + *part;
}

}  // namespace warpmark
