#include "harness/sweep/budget.h"

#include <gtest/gtest.h>

namespace warpmark {
namespace {

// A token costs 1 going in and 2 coming out.
const Prices prices{.input = 1e6, .output = 2e6, .cached_input = 0.5e6};

TEST(Budget, HoldsBackTheMostThatEachRequestCouldCost) {
  Budget budget(100, {{prices, 10}});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(budget.reserve(0, 30), 30);
  EXPECT_EQ(budget.reserve(0, 30), std::nullopt);
  budget.release(30);
  budget.spend(0, 10);
  EXPECT_EQ(budget.reserve(0, 30), 30);
  EXPECT_EQ(budget.reserve(0, 30), std::nullopt);
}

TEST(Budget, LetsOneRequestGoAloneWhileAReplyLikeTheDearestFits) {
  Budget budget(0.3, {{{.input = 0, .output = 1e6}, std::nullopt}});
  int bought = 0;
  while (const auto reserved = budget.reserve(0, 30)) {
    EXPECT_EQ(budget.reserve(0, 30), std::nullopt);
    budget.release(*reserved);
    budget.spend(0, 0.1);
    ASSERT_LT(++bought, 10);
  }
  EXPECT_EQ(bought, 3);
}

TEST(Budget, NeverHoldsUpAFreeModel) {
  Budget budget(0, {{prices, 10}, {Prices(), 10}});
  EXPECT_EQ(budget.reserve(0, 0), std::nullopt);
  EXPECT_EQ(budget.reserve(1, 30), 0);
}

TEST(CostOfAReply, IsEstimatedWhereTheServerGaveNoCounts) {
  StoredReply reply{.prompt = std::string(30, 'p'), .text = "abc", .reasoning = "def"};
  EXPECT_DOUBLE_EQ(cost_of(reply, prices), 10 + 2 * 2);
  reply.finish_reason = finish_reasons::length;
  EXPECT_DOUBLE_EQ(cost_of(reply, prices, 500), 10 + 500 * 2);
  reply.finish_reason = finish_reasons::context_overflow;
  EXPECT_DOUBLE_EQ(cost_of(reply, prices), 0);
  reply = {.prompt_tokens = 10, .completion_tokens = 3, .cached_tokens = 4};
  EXPECT_DOUBLE_EQ(cost_of(reply, prices), 6 + 4 * 0.5 + 3 * 2);
  reply.is_copy = true;
  EXPECT_DOUBLE_EQ(cost_of(reply, prices), 0);
}

TEST(CostOfAReply, HasItsCacheWritesAndIsNeverBelowTheServersCharge) {
  StoredReply reply{.prompt_tokens = 10, .completion_tokens = 0, .cache_write_tokens = 8};
  EXPECT_DOUBLE_EQ(cost_of(reply, prices), 2 + 8 * 1.25);
  EXPECT_DOUBLE_EQ(cost_of(reply, {.input = 1e6, .cache_write = 2e6}), 2 + 8 * 2);
  reply.billed_cost = 30;
  EXPECT_DOUBLE_EQ(cost_of(reply, prices), 30);
}

}  // namespace
}  // namespace warpmark
