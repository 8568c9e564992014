#pragma once

// The judge's end of a runner, the confined process that holds an answer. All that a runner sends
// may be forged, so it is checked here. Between calls the runner is paused, so that it can do no
// work off the clock.

#include <optional>
#include <stdexcept>
#include <variant>

#include "core/problem/problem_description.h"
#include "core/settings/settings.h"
#include "core/verdict/verdict.h"
#include "evaluator/answer/prepared_answer.h"
#include "evaluator/runner/runner.h"
#include "evaluator/runner/time_budget.h"
#include "evaluator/runner/token_rule.h"
#include "profiler/timer.h"
#include "sandbox/processes/fork_server.h"

namespace warpmark {

constexpr const char* no_launch_message =
    "forward launched no kernel of its own; at least part of the work must be done by one";

// What a runner says of one call. Any of it could be forged; the output itself is what is checked.
struct CallReport {
  std::vector<TensorDescription> outputs;
  std::int64_t launches = 0;
  Measurement time;
  // A CUDA error that the answer looked at and went past.
  std::string ignored_error;
  // These are a probe's. The first says what the kernels cannot have written, if anything.
  std::string unwritten_output;
  double peak_bytes = 0;
  bool may_steer_by_values = false;
  Json steps;
  // Not of a timed call on a card. The results are only of a call without kernels.
  LibraryWork library_work;
  std::vector<ResultSample> library_results;
  // What nothing had written held huge numbers, and no NaNs.
  bool had_huge_garbage = false;
  // Some value was converted to half precision more coarsely than a GPU would.
  bool had_coarse_halves = false;
  // A profiling call has one of these, and nothing else.
  std::optional<CallProfile> profile;
  std::string why_no_profile;
};

// What the runners of one answer have said beside their results, for its verdict.
struct Remarks {
  std::vector<Finding> warnings;
  std::string printed;
  std::optional<WeightsRoute> weights_route;
  // Their keys, as a list for a message.
  std::string missing_weights;
};

class RunnerFailedToStart : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The judge's end of one runner, which is killed with this. Until the answer is loaded a failure
// is ours, and is thrown. From then on, whatever happens is a verdict on the answer, unless it
// is a MachineFault.
class RunnerHandle {
 public:
  // Forks it, and does not wait while it opens the device. Without a plan, it can only inspect.
  RunnerHandle(const Channel& fork_server, const Settings& settings, PreparedAnswer& answer,
               TimeBudget& budget, Remarks& remarks, const std::optional<RunnerPlan>& plan = {});

  // Before all below. `operands` and its descriptors are as runner.h lists them. Throws
  // RunnerFailedToStart.
  void start(const Json& operands = {}, const std::vector<int>& descriptors = {});

  TimingSource timing_source() const { return timing_source_; }

  std::variant<Json, Verdict> inspect(const Json& question) { return ask(question, budget_); }
  std::optional<Verdict> load(double weight_bytes);
  std::optional<Verdict> release_cached_memory() { return tell("release"); }
  std::optional<Verdict> reset_persisting_cache() { return tell("reset"); }
  // As opposed to one that ended it, or kept it from replying.
  bool has_reported_failure() const { return has_reported_failure_; }
  // Nothing can follow. It has gone only once this is destroyed.
  void kill() const { child_.kill(); }
  // Leaves the report's clock time to the caller.
  std::variant<CallReport, Verdict> call(CallKind kind);

 private:
  std::variant<Json, Verdict> ask(const Json& request, TimeBudget& budget);
  std::variant<Json, Verdict> exchange(const Json& message, TimeBudget& budget);
  std::optional<Verdict> wait_for_reply(TimeBudget& budget);
  std::optional<Verdict> charge(TimeBudget& budget);
  std::optional<Verdict> tell(const char* request);
  Verdict explain(ChannelFailure failure);
  Verdict locate(Verdict failure, const Json& reply) const;

  RunnerClock clock_;
  ForkedChild child_;
  PreparedAnswer& answer_;
  TimeBudget& budget_;
  Remarks& remarks_;
  TimingSource timing_source_ = TimingSource::estimate;
  RunTime longest_call_;
  bool has_reported_failure_ = false;
};

}  // namespace warpmark
