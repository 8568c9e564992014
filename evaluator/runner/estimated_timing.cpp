#include "evaluator/runner/estimated_timing.h"

#include <algorithm>

#include "profiler/cold_cache.h"
#include "reference/loaded_problem.h"

namespace warpmark {

EstimateConditions conditions_for(const GpuSpec& gpu, Protocol protocol, bool is_python) {
  return {.gpu = gpu, .is_cache_warm = !flushes_cache(protocol), .is_python = is_python};
}

void add_estimate(Verdict& verdict, const TimedRound& round, const ProblemDescription& problem,
                  const Settings& settings, const GpuSpec& gpu) {
  const Basis& reference = round.reference.basis.value();
  const Basis& answer = round.answer.basis.value();
  const double bytes = operand_bytes(problem);
  const auto flops = static_cast<std::int64_t>(reference.flops);
  Timing& timing = verdict.timing.emplace(
      collect_samples({round}, TimingSource::estimate,
                      {.roofline_us = roofline_us(bytes, flops, settings.precision, gpu)}));
  if (settings.size == Size::full) {
    timing.estimated_interval =
        interval_of_speedup(timing.speedup(), reference.uncertainty, answer.uncertainty);
  }
  verdict.work = {.kernels = answer.kernels,
                  .reduced_arithmetic = answer.reduced_arithmetic,
                  .share_of_bytes = answer.bytes / std::max(1.0, bytes),
                  .share_of_flops = flops > 0 ? answer.flops / reference.flops : 1,
                  .share_of_accesses = answer.accessed_bytes / std::max(1.0, bytes),
                  .coverage = answer.coverage};
}

bool needs_second_round(const TimedRound& round) {
  return round.reference.basis.value().has_measured_part ||
         round.answer.basis.value().has_measured_part;
}

TimedRound faster_sides_of(const TimedRound& one, const TimedRound& other) {
  return {std::ranges::min(one.reference, other.reference, {}, &Measurement::device_us),
          std::ranges::min(one.answer, other.answer, {}, &Measurement::device_us)};
}

}  // namespace warpmark
