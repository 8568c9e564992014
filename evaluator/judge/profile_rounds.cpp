#include "evaluator/judge/profile_rounds.h"

#include "core/support/text.h"
#include "device/operators/operator_trace.h"
#include "evaluator/runner/estimated_timing.h"
#include "evaluator/runner/laid_out.h"
#include "profiler/diagnosis.h"
#include "profiler/estimate.h"

namespace warpmark {
namespace {

Roofline traced_roofline(const Trial& trial, const Series& series, const Tensors& inputs) {
  const OperatorTrace trace;
  series.oracle().reference()(inputs);
  return roofline_of(series.traffic_bytes(), trace.operators(), trial.device.gpu());
}

// The answer's profile, or why there is none.
std::variant<CallProfile, std::string> ask_for_profile(Series& series, const Tensors& inputs,
                                                       CallKind kind, ColdCache& cache) {
  auto called = series.call(inputs, kind, &cache);
  if (const auto* failure = std::get_if<Verdict>(&called))
    return std::string(first_line(failure->message));
  CallReport& report = std::get<Call>(called).report;
  if (!report.profile) return report.why_no_profile;
  return std::move(*report.profile);
}

}  // namespace

Roofline roofline_of(double bytes, const std::vector<OperatorWork>& operators, const GpuSpec& gpu) {
  Roofline roofline{.bytes = static_cast<std::uint64_t>(bytes),
                    .memory_us = transfer_us(bytes, gpu)};
  for (const OperatorWork& work : operators) {
    roofline.flops += work.flops;
    roofline.compute_us +=
        arithmetic_us(static_cast<double>(work.flops), work.plan.arithmetic, gpu);
  }
  return roofline;
}

Profile play_profile_rounds(Trial& trial, Series& series) {
  const bool is_virtual = series.timing_source() == TimingSource::estimate;
  const Tensors inputs = draw_inputs(trial.problem, series.family(), series.next_seed());
  Profile profile{.counter_source = is_virtual ? CounterSource::emulator : CounterSource::none,
                  .roofline = traced_roofline(trial, series, inputs)};
  ColdCache cache(trial.device, !is_virtual);
  const auto timer = make_timer(
      trial.device, series.timing_source(),
      conditions_for(trial.device.gpu(), trial.settings.protocol, trial.description.is_python()));
  cache.flush_and_wait();
  profile.reference = timer->profile([&] {
    Tensors outputs = series.oracle().reference()(inputs);
    lay_out(outputs, trial.settings.protocol);
  });
  trial.device.release_cached_memory();

  auto profiled = ask_for_profile(series, inputs, CallKind::profiled, cache);
  if (const auto* reason = std::get_if<std::string>(&profiled)) {
    profile.notes.push_back("the answer has no profile: " + *reason);
  } else {
    profile.answer = std::move(std::get<CallProfile>(profiled));
  }
  // Apart, so that a driver which ends the runner over the counters leaves the rest.
  if (!is_virtual && profile.notes.empty()) {
    auto counted = ask_for_profile(series, inputs, CallKind::counted, cache);
    if (const auto* reason = std::get_if<std::string>(&counted)) {
      profile.notes.push_back("there are no hardware counters: " + *reason);
    } else {
      profile.answer = std::move(std::get<CallProfile>(counted));
      profile.counter_source = CounterSource::hardware;
    }
  }
  diagnose(profile, trial.answer.kernels(), trial.device.gpu());
  return profile;
}

}  // namespace warpmark
