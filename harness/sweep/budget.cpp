#include "harness/sweep/budget.h"

#include <algorithm>

#include "providers/provider.h"
#include "results/records/usage.h"

namespace warpmark {
namespace {

// Stands in for a token limit that is not set.
constexpr std::int64_t long_reply_tokens = 128'000;
// So that a limit of exactly N replies buys N, whatever the rounding.
constexpr double slack = 1 + 1e-9;

}  // namespace

double cost_of(const StoredReply& reply, const Prices& prices,
               std::optional<std::int64_t> max_tokens) {
  const bool was_refused =
      reply.finish_reason == finish_reasons::context_overflow && !reply.prompt_tokens;
  if (reply.is_copy || was_refused) return 0;
  ReplyUsage usage = usage_of(reply);
  if (!usage.prompt_tokens) usage.prompt_tokens = estimate_tokens(reply.prompt.size());
  const std::size_t shown_bytes = reply.text.size() + reply.reasoning.size();
  const bool was_cut_off =
      reply.finish_reason == finish_reasons::length ||
      (reply.finish_reason == finish_reasons::content_filter && shown_bytes > 0);
  if (!usage.completion_tokens) {
    usage.completion_tokens =
        was_cut_off ? max_tokens.value_or(long_reply_tokens) : estimate_tokens(shown_bytes);
  }
  return cost_of(usage, prices).value();
}

Budget::Budget(std::optional<double> limit, const std::vector<Tariff>& tariffs) : limit_(limit) {
  for (const Tariff& tariff : tariffs) accounts_.push_back({tariff});
}

std::optional<double> Budget::reserve(std::size_t model, std::size_t prompt_bytes) {
  const std::scoped_lock lock(mutex_);
  const auto& [tariff, dearest_reply] = accounts_.at(model);
  const std::int64_t prompt_tokens = estimate_tokens(prompt_bytes);
  const double most =
      std::max(tariff.prices.cost(prompt_tokens, tariff.max_tokens.value_or(long_reply_tokens)),
               dearest_reply.value_or(0));
  // Alone, a request need only be likely to fit, or a generous token limit would strand money.
  const double needed = reservations_ > 0
                            ? reserved_ + most
                            : dearest_reply.value_or(tariff.prices.cost(prompt_tokens, 0));
  if (limit_ && most > 0 && (spent_ >= *limit_ || spent_ + needed > *limit_ * slack)) {
    return std::nullopt;
  }
  reserved_ += most;
  ++reservations_;
  return most;
}

void Budget::release(double reserved) {
  const std::scoped_lock lock(mutex_);
  reserved_ = --reservations_ == 0 ? 0 : reserved_ - reserved;
}

void Budget::spend(std::size_t model, double cost) {
  const std::scoped_lock lock(mutex_);
  spent_ += cost;
  auto& dearest_reply = accounts_.at(model).dearest_reply;
  if (cost > dearest_reply.value_or(0)) dearest_reply = cost;
}

bool Budget::lose(double cost) {
  const std::scoped_lock lock(mutex_);
  spent_ += cost;
  lost_ += cost;
  return !limit_ || cost == 0 || spent_ + reserved_ <= *limit_ * slack;
}

double Budget::spent() const {
  const std::scoped_lock lock(mutex_);
  return spent_;
}

double Budget::lost() const {
  const std::scoped_lock lock(mutex_);
  return lost_;
}

std::shared_ptr<Budget> budget_of(const Sweep& sweep, const Store& store) {
  std::vector<Budget::Tariff> tariffs(sweep.models.size());
  for (const RunFamily& family : sweep.families) {
    const RunSpec& spec = family.runs.front().spec;
    tariffs[family.model] = {spec.prices.value_or(Prices()), spec.generation.max_tokens};
  }
  auto budget = std::make_shared<Budget>(sweep.max_cost, tariffs);
  for (const RunFamily& family : sweep.families) {
    const Prices& prices = tariffs[family.model].prices;
    if (prices == Prices()) continue;
    for (const Run& run : family.runs) {
      budget->lose(run.lost_cost);
      for (const ReplyUsage& reply : store.usage(run.id)) {
        if (reply.is_copy) continue;
        budget->spend(family.model, reply.prompt_tokens && reply.completion_tokens
                                        ? cost_of(reply, prices).value()
                                        : cost_of(store.attempt(reply.key).reply.value(), prices,
                                                  run.spec.generation.max_tokens));
      }
    }
  }
  return budget;
}

}  // namespace warpmark
