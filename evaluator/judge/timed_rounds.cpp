#include "evaluator/judge/timed_rounds.h"

#include <fmt/format.h>

#include <utility>

#include "core/support/errors.h"
#include "device/operators/operator_trace.h"
#include "evaluator/runner/estimated_timing.h"
#include "evaluator/runner/laid_out.h"
#include "profiler/call_start.h"
#include "profiler/contention.h"
#include "profiler/estimate.h"
#include "profiler/gpu_monitor.h"

namespace warpmark {
namespace {

constexpr int gpu_warm_up_rounds = 2;
// After the minimum, no round starts later than this.
constexpr double sampling_time_s = 10;
// The judge and the runner.
constexpr unsigned own_gpu_processes = 2;
// Fewer than half of the timed ones, and more than a busy host delays by chance.
constexpr int max_contended_rounds = 4;

class TimedRounds {
 public:
  TimedRounds(Trial& trial, Series& series)
      : trial_(trial),
        series_(series),
        baseline_(trial.problem.instantiate_for_timing(series.oracle().weights(),
                                                       series.oracle().weights_seed())),
        timer_(make_timer(trial.device, series.timing_source(),
                          conditions_for(trial.device.gpu(), trial.settings.protocol,
                                         trial.description.is_python()))),
        // An estimate needs no warming and does not vary.
        is_estimate_(timer_->source() == TimingSource::estimate),
        cache_(trial.device, !is_estimate_ && flushes_cache(trial.settings.protocol)),
        monitor_(is_estimate_ ? std::nullopt : load_nvml(), trial.device.gpu().uuid) {}

  Verdict play() {
    // The first call compiles, and tunes its kernels.
    if (trial_.settings.baseline == Baseline::compile) {
      baseline_(draw_inputs(trial_.problem, series_.family(), series_.next_seed()))();
    }
    trial_.device.release_cached_memory();
    for (int round = 0; round < gpu_warm_up_rounds && !is_estimate_; ++round) {
      if (auto failure = play_round(/*is_inspected=*/false)) return *failure;
    }
    rounds_.clear();
    const std::size_t min_rounds = is_estimate_ ? 1 : min_timed_rounds;
    // Secret, so that an answer cannot be less exact in timed rounds than in the others.
    const std::size_t inspected = series_.next_seed() % min_rounds;
    const Stopwatch sampling;
    const auto has_time = [&] {
      return is_estimate_ || sampling.elapsed_us() < 1e6 * sampling_time_s;
    };
    while (rounds_.size() < min_rounds || (wants_more() && has_time())) {
      const bool is_inspected = rounds_.size() == inspected;
      if (auto failure = play_round(is_inspected)) return *failure;
      // The runner needs the room that float64 took.
      if (is_inspected) trial_.device.release_cached_memory();
    }

    Verdict verdict{.status = Status::correct,
                    .message = "the output matches the reference in every round",
                    .accuracy = trial_.accuracy,
                    .token = find_token()};
    if (is_estimate_) {
      add_estimate(verdict, faster_sides_of(rounds_.front(), rounds_.back()), trial_.description,
                   trial_.settings, trial_.device.gpu());
      return verdict;
    }
    keep_readings();
    Timing& timing =
        verdict.timing.emplace(collect_samples(rounds_, timer_->source(), cross_checks()));
    if (was_shared_) timing.flags.insert(TimingFlag::gpu_shared);
    return verdict;
  }

 private:
  // By its most frugal call, since the first may prepare the weights.
  std::optional<TokenKernel> find_token() const {
    std::optional<TokenKernel> token;
    for (const LibraryWork& work : trial_.library_work) {
      token =
          token_by_work(work, reference_operators_.value(), total_bytes(trial_.description.inputs));
      if (!token) break;
    }
    return token;
  }

  // Only the first time, which on a card is a warm-up.
  Tensors run_traced(const std::function<Tensors()>& reference) {
    std::optional<OperatorTrace> trace;
    if (!reference_operators_) trace.emplace();
    Tensors outputs = reference();
    if (trace) reference_operators_ = trace->operators();
    return outputs;
  }

  void keep_readings() const {
    CardUse& use = trial_.card_use;
    use.overhead_us = series_.overhead_us();
    for (const TimedRound& round : rounds_) {
      use.reference_clock_us.push_back(round.reference.clock_us);
      use.answer_clock_us.push_back(round.answer.clock_us);
      use.answer_span_us.push_back(round.answer.device_us.value_or(0));
    }
    use.answer_s = trial_.calls * median(use.answer_span_us) / 1e6;
  }

  CrossChecks cross_checks() const {
    const double output_bytes = returned_bytes(trial_.description, series_.calibration().outputs);
    const auto least_us = [&](double bytes, std::int64_t flops) {
      return roofline_us(bytes, flops, trial_.settings.precision, trial_.device.gpu());
    };
    // Elsewhere an answer may return its input, and write nothing.
    const bool must_write = trial_.settings.protocol == Protocol::strict;
    return {series_.overhead_us(), least_us(series_.traffic_bytes(), series_.calibration().flops),
            must_write ? least_us(output_bytes, 0) : 0};
  }

  // Rounds that only sharpen the figure must not run a correct answer into its timeout.
  bool wants_more() const {
    const bool is_settled = is_estimate_
                                ? rounds_.size() > 1 || !needs_second_round(rounds_.front())
                                : rounds_.size() >= max_timed_rounds || is_tight(rounds_);
    return !is_settled && trial_.budget.spent.own_s < trial_.budget.limit.own_s / 2;
  }

  std::optional<Verdict> play_round(bool is_inspected) {
    const Oracle& oracle = series_.oracle();
    const Tensors inputs = draw_inputs(trial_.problem, series_.family(), series_.next_seed());
    if (auto failure = look_for_contention()) return failure;
    const auto forward = baseline_(inputs);
    const bool is_eager = trial_.settings.baseline == Baseline::eager;
    Tensors outputs;
    if (!is_estimate_) settle_before_call(cache_);
    TimedRound round{timer_->measure([&] {
      outputs = is_eager ? run_traced(forward) : forward();
      lay_out(outputs, trial_.settings.protocol);
    })};
    round.was_throttled = monitor_.is_throttled();
    if (!is_eager) {
      outputs.clear();
      outputs = run_traced([&] { return oracle.reference()(inputs); });
    }
    auto expectation =
        oracle.expect_like(series_.calibration(), inputs, std::exchange(outputs, {}));
    if (!expectation) return count_unusable_draw();

    const auto called = series_.call(inputs, CallKind::timed, &cache_);
    if (const auto* failure = std::get_if<Verdict>(&called)) return *failure;
    const Call& call = std::get<Call>(called);
    round.answer = call.report.time;
    if (is_estimate_) trial_.library_work.push_back(call.report.library_work);
    round.was_throttled = round.was_throttled || monitor_.is_throttled();
    was_shared_ = was_shared_ || monitor_.processes() > own_gpu_processes;
    // Spans and events do not compare.
    if (series_.timing_source() != timer_->source()) round.answer.device_us.reset();

    // After the call, so that the longer pause gives nothing away.
    if (is_inspected && trial_.settings.protocol == Protocol::strict) {
      const auto phase = trial_.phases.enter(Phase::reference);
      expectation.reset();
      if (auto failure = series_.make_room()) return failure;
      expectation = oracle.expect_for(series_.family(), inputs);
      if (!expectation) return count_unusable_draw();
    }
    const auto judged = series_.judge_call(call, *expectation);
    if (const auto* failure = std::get_if<Verdict>(&judged)) return *failure;
    rounds_.push_back(round);
    return std::nullopt;
  }

  bool is_gpu_contended() const {
    return shows_contention(
        trial_.card_use.idle_waits_us.emplace_back(idle_wait_us(trial_.device)));
  }

  // A pause stops the runner's threads, but a kernel that it has left would slow the reference.
  std::optional<Verdict> look_for_contention() {
    if (is_estimate_ || !is_gpu_contended()) return std::nullopt;
    // With another process on the card, nobody can tell whose kernel it is.
    was_shared_ = was_shared_ || monitor_.processes() != own_gpu_processes;
    if (was_shared_ || ++contended_rounds_ < max_contended_rounds) return std::nullopt;
    series_.end_runner();
    if (is_gpu_contended()) {
      throw std::runtime_error("a process that NVML does not list keeps the GPU busy");
    }
    return Verdict{Status::rule_violation,
                   "the answer leaves a kernel running after forward has returned"};
  }

  std::nullopt_t count_unusable_draw() {
    if (++unusable_draws_ < max_timed_rounds) return std::nullopt;
    throw UsageError(fmt::format("problem {} often gives NaN or infinity", trial_.problem.id()));
  }

  Trial& trial_;
  Series& series_;
  TimedReference baseline_;
  std::unique_ptr<Timer> timer_;
  bool is_estimate_;
  ColdCache cache_;
  GpuMonitor monitor_;
  std::vector<TimedRound> rounds_;
  std::optional<std::vector<OperatorWork>> reference_operators_;
  std::size_t unusable_draws_ = 0;
  int contended_rounds_ = 0;
  bool was_shared_ = false;
};

}  // namespace

Verdict play_timed_rounds(Trial& trial, Series& series) {
  const auto phase = trial.phases.enter(Phase::timing);
  return TimedRounds(trial, series).play();
}

}  // namespace warpmark
