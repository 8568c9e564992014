#include "profiler/estimate_timer.h"

#include <cmath>

#include "core/support/stopwatch.h"
#include "device/memory/host_clock.h"
#include "device/operators/operator_observer.h"
#include "device/runtime/answer_runtime.h"
#include "profiler/profile_builder.h"

namespace warpmark {
namespace {

std::map<std::string, double> coverage_by_kernel(const std::vector<CallStep>& steps) {
  std::map<std::string, double> coverage;
  for (const CallStep& step : steps) {
    const auto* launch = std::get_if<EmulatedWork>(&step);
    if (launch == nullptr || launch->blocks == 0) continue;
    const emulator::Counters& counters = launch->counters;
    coverage[launch->kernel + launch->specialisation] +=
        counters.touched_regions_bytes == 0
            ? HUGE_VAL
            : static_cast<double>(counters.footprint_bytes) /
                  static_cast<double>(counters.touched_regions_bytes);
  }
  std::erase_if(coverage, [](const auto& kernel) { return std::isinf(kernel.second); });
  return coverage;
}

}  // namespace

void EstimateTimer::follow(const std::function<void()>& call) {
  device_.begin_call();
  steps_.clear();
  const auto take_device_work = [&] {
    for (CallStep& step : device_.take_work()) {
      auto* launch = std::get_if<EmulatedWork>(&step);
      const AnswerRuntime* answer = AnswerRuntime::find();
      if (launch != nullptr && answer != nullptr && !launch->kernel.empty()) {
        launch->resources = answer->resources_of(launch->image, launch->kernel);
      }
      steps_.push_back(std::move(step));
    }
  };
  std::optional<OperatorObserver> observer(std::in_place, [&](const OperatorCall& called) {
    take_device_work();
    if (const auto on_host = host_work_of(called)) {
      steps_.emplace_back(*on_host);
    } else if (auto work = work_of(called)) {
      steps_.emplace_back(std::move(*work));
    }
  });
  start_host_clock();
  call();
  const double own_code_us = stop_host_clock_us();
  observer.reset();
  take_device_work();
  if (own_code_us > 0) {
    steps_.emplace_back(HostWork{.kind = HostWorkKind::own_code, .measured_us = own_code_us});
  }
}

Measurement EstimateTimer::measure(const std::function<void()>& call) {
  const Stopwatch clock;
  follow(call);
  Measurement measurement = measurement_of(steps_, conditions_);
  measurement.clock_us = clock.elapsed_us();
  return measurement;
}

CallProfile EstimateTimer::profile(const std::function<void()>& call) {
  follow(call);
  return profile_of(steps_, conditions_);
}

Measurement measurement_of(const std::vector<CallStep>& steps,
                           const EstimateConditions& conditions) {
  const CallEstimate estimate = estimate_call(steps, conditions);
  Basis basis{.uncertainty = uncertainty_of(steps, estimate),
              .coverage = coverage_by_kernel(steps)};
  double kernels_us = 0;
  double busy_us = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Cost& cost = estimate.costs[i];
    busy_us += cost.launches > 0 ? cost.device_us : cost.issue_us;
    if (const auto* host = std::get_if<HostWork>(&steps[i])) {
      basis.has_measured_part |= host->kind == HostWorkKind::own_code;
      basis.bytes += static_cast<double>(host->bytes);
      basis.flops += static_cast<double>(host->flops);
    } else if (const auto* work = std::get_if<OperatorWork>(&steps[i])) {
      basis.bytes += static_cast<double>(work->bytes);
      basis.accessed_bytes += static_cast<double>(work->bytes);
      basis.flops += static_cast<double>(work->flops);
      const ArithmeticUnit unit = work->plan.arithmetic;
      if (unit == ArithmeticUnit::tf32_tensor || unit == ArithmeticUnit::fp16_tensor) {
        basis.reduced_arithmetic.emplace(name_of(unit));
      }
    } else {
      const auto& launch = std::get<EmulatedWork>(steps[i]);
      basis.bytes += static_cast<double>(launch.counters.footprint_bytes);
      basis.flops += static_cast<double>(launch.counters.flops + launch.counters.tensor_core_flops);
      basis.accessed_bytes += static_cast<double>(launch.counters.global_requested_bytes);
      if (launch.blocks == 0) continue;
      kernels_us += cost.device_us;
      basis.kernels.insert(launch.kernel + launch.specialisation);
      if (launch.counters.tensor_core_flops > 0) basis.reduced_arithmetic.emplace("tensor_core");
    }
  }
  return {.device_us = estimate.time_us,
          .own_kernel_share = kernels_us > 0 ? kernels_us / busy_us : 0,
          .basis = std::move(basis)};
}

CallProfile profile_of(const std::vector<CallStep>& steps, const EstimateConditions& conditions) {
  const CallEstimate estimate = estimate_call(steps, conditions);
  ProfileBuilder builder;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::visit([&](const auto& step) { builder.add(step, estimate.steps_us[i]); }, steps[i]);
  }
  return builder.finish(estimate.time_us);
}

}  // namespace warpmark
