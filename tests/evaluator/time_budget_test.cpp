#include "evaluator/runner/time_budget.h"

#include <gtest/gtest.h>

#include "device/memory/emulation_meter.h"

namespace warpmark {
namespace {

TEST(TimeBudgets, BlameTheAnswerOnlyForItsOwnTime) {
  TimeBudget budget{.limit = time_limit_for(60, {}), .spent = {59, 170}};
  EXPECT_FALSE(budget.find_overrun());
  budget.spent.emulation_s = 190;
  EXPECT_EQ(budget.find_overrun().value().status, Status::unsupported);
  budget.spent.own_s = 61;
  EXPECT_EQ(budget.find_overrun().value().status, Status::timeout);
}

TEST(TimeBudgets, GiveALargeNetworkAnHourOfEmulation) {
  // VGG16 at its small size.
  EXPECT_GT(time_limit_for(60, {.flops = 6.2e10}).emulation_s, 3600);
}

TEST(EmulationMeters, CanBeReadInTheMiddleOfALaunch) {
  EmulationMeter meter;
  EXPECT_EQ(meter.emulation_s(1), 0);
  meter.start_emulating(1);
  EXPECT_EQ(meter.emulation_s(4), 3);
  meter.stop_emulating(5);
  EXPECT_EQ(meter.emulation_s(7), 4);
  meter.start_emulating(8);
  EXPECT_EQ(meter.emulation_s(10), 6);
}

}  // namespace
}  // namespace warpmark
