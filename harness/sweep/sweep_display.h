#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/support/stopwatch.h"
#include "harness/support/progress.h"
#include "harness/sweep/budget.h"
#include "harness/sweep/sweep_ledger.h"

namespace warpmark {

// What a sweep shows while it runs: a line for each step, and its running scores, spend and time
// left.
class SweepDisplay {
 public:
  SweepDisplay(const Sweep& sweep, const SweepLedger& ledger, const Budget& budget);

  // Each ends a step, except a reply that is still to be judged.
  void show_reply(const Step& step, const StoredReply& reply);
  void show_verdict(const Step& step, const Verdict& verdict);
  void say(const std::string& line) { progress_.say(line); }

  // Prints the lines of the steps that have ended. Call it once they are stored.
  void update(std::int64_t steps_left);
  void finish();

 private:
  void end_step(const Step& step, const std::string& result);
  std::string status(std::int64_t steps_left) const;

  const Sweep& sweep_;
  const SweepLedger& ledger_;
  const Budget& budget_;
  Progress progress_;
  Stopwatch running_;
  std::vector<std::string> lines_;
  std::int64_t steps_done_ = 0;
  // Each with a finish reason.
  std::set<std::pair<std::string, std::string>> warned_models_;
};

}  // namespace warpmark
