#include "results/records/usage.h"

#include <algorithm>

namespace warpmark {

void Usage::add(const ReplyUsage& reply, const std::optional<Prices>& prices) {
  ++replies;
  refused_replies += reply.was_refused ? 1 : 0;
  cut_off_replies += reply.was_cut_off ? 1 : 0;
  dropped_options.insert(reply.dropped_options.begin(), reply.dropped_options.end());
  if (!reply.prompt_tokens || !reply.completion_tokens) ++replies_without_counts;
  add_known(prompt_tokens, reply.prompt_tokens);
  add_known(completion_tokens, reply.completion_tokens);
  add_known(reasoning_tokens, reply.reasoning_tokens);
  add_known(cost, cost_of(reply, prices));
}

std::optional<std::int64_t> Usage::tokens() const {
  std::optional<std::int64_t> total = prompt_tokens;
  add_known(total, completion_tokens);
  return total;
}

ReplyUsage usage_of(const StoredReply& reply) {
  return {.prompt_tokens = reply.prompt_tokens,
          .completion_tokens = reply.completion_tokens,
          .cached_tokens = reply.cached_tokens,
          .cache_write_tokens = reply.cache_write_tokens,
          .billed_cost = reply.billed_cost};
}

std::optional<double> cost_of(const ReplyUsage& reply, const std::optional<Prices>& prices) {
  if (!prices || (!reply.prompt_tokens && !reply.completion_tokens)) return std::nullopt;
  return std::max(
      reply.billed_cost.value_or(0),
      prices->cost(reply.prompt_tokens.value_or(0), reply.completion_tokens.value_or(0),
                   reply.cached_tokens.value_or(0), reply.cache_write_tokens.value_or(0)));
}

}  // namespace warpmark
