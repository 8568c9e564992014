#pragma once

// The runner: a confined process that loads one answer and calls it when the judge says so. It has
// no seed but that of its weights and no expected output, and it reports no verdict of `correct`.
//
//   judge                                     runner
//   {device, gpu, protocol, precision,
//    answer, plan}                      ->    nothing; it opens the device
//   {weights, inputs, outputs}          ->    {timing_source}, before any of the answer has run
//   "load"                              ->    {weights_route, missing_weights} or {failure}
//   "release"                           ->    {}, having freed the GPU memory that it has cached
//   "reset"                             ->    {}, having reset the persisting part of L2
//   a CallKind                          ->    {failure}, or {outputs, launches, device_us,
//                                                            own_kernel_share, basis,
//                                                            library_work, library_results,
//                                                            had_huge_garbage, had_coarse_halves,
//                                                            ignored_error}
//   a CallKind that is_profiling        ->    {failure}, {profile} or {why_no_profile}
//   with no plan, a question            ->    what LoadedAnswer::inspect gives
//
// On the virtual device, the first message comes with the descriptor of an EmulationMeter.
//
// The reply to a call also has `warnings`, and a failure may come with `host_code_offsets` and
// `host_library`. A probe's has the rest of CallReport too. Before any reply, the runner may send
// {request}, for PreparedAnswer::serve.

#include <cstdint>

#include "core/support/enum_names.h"
#include "core/verdict/verdict.h"
#include "sandbox/processes/channel.h"

namespace warpmark {

class LanguageSupport;
struct Bounds;
struct DeviceError;

// What a runner is told before it has any tensor.
struct RunnerPlan {
  std::uint64_t weights_seed = 0;
  bool will_be_timed = false;
  bool is_python = false;
  // Its memory is hollow, and it makes up the operands whose layouts it is sent. See probe.h.
  bool is_probe = false;
  // For fitting the estimate.
  bool reports_steps = false;
  // Half precision is not allowed, so later rounds make its errors easier to see.
  bool coarsens_halves = false;
  // Libraries to start while it waits, which would otherwise take the card's time in its first
  // call.
  bool starts_cublas = false;
  bool starts_cudnn = false;
};

void to_json(nlohmann::json& json, const RunnerPlan& plan);
void from_json(const nlohmann::json& json, RunnerPlan& plan);

enum class CallKind {
  // Everything but the answer, to learn the overhead.
  rehearsal,
  // New device memory starts as NaN, whatever that costs.
  poisoned,
  // The answer's launches do nothing.
  without_kernels,
  // The same in a probe, where it is the first call.
  warm_up,
  timed,
  profiled,
  // Profiled with the GPU's counters, which takes several calls of forward.
  counted,
};

template <>
struct EnumNames<CallKind> {
  static constexpr std::string_view noun = "call";
  static constexpr std::array names{"rehearsal", "poisoned", "without_kernels", "warm_up",
                                    "timed",     "profiled", "counted"};
};

constexpr bool is_profiling(CallKind kind) {
  return kind == CallKind::profiled || kind == CallKind::counted;
}

constexpr bool skips_launches(CallKind kind) {
  return kind == CallKind::without_kernels || kind == CallKind::warm_up;
}

// What a probe makes of a failure of an answer that has read values back.
Verdict excused_by_steering(const Verdict& failure);

Verdict verdict_of(const DeviceError& error);

// With `bounds`, the judge is not trusted.
void run_runner(const Channel& judge, const LanguageSupport& language,
                const Bounds* bounds = nullptr);

}  // namespace warpmark
