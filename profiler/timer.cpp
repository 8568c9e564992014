#include "profiler/timer.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/fill_native.h>

#include <algorithm>

#include "core/support/stopwatch.h"
#include "device/cuda/cuda_device.h"
#include "device/operators/operator_trace.h"
#include "device/runtime/answer_runtime.h"
#include "profiler/cold_cache.h"
#include "profiler/cupti_recorder.h"
#include "profiler/estimate_timer.h"
#include "profiler/hardware_counters.h"
#include "profiler/profile_builder.h"

namespace warpmark {
namespace {

double clock_us(const std::function<void()>& call) {
  const Stopwatch clock;
  call();
  return clock.elapsed_us();
}

// Asked for after each call, since an answer may load kernels at any time.
std::set<std::string> own_kernels() {
  const AnswerRuntime* answer = AnswerRuntime::find();
  return answer == nullptr ? std::set<std::string>() : answer->kernel_names();
}

ProfileBuilder trace_operators(Device& device, const std::function<void()>& call) {
  ProfileBuilder builder;
  const OperatorTrace trace([&](const OperatorWork& work) { builder.add(work, std::nullopt); });
  call();
  device.synchronize();
  return builder;
}

class CuptiTimer final : public Timer {
 public:
  CuptiTimer(CudaDevice& device, std::unique_ptr<CuptiRecorder> recorder)
      : device_(device), recorder_(std::move(recorder)) {}

  TimingSource source() const override { return TimingSource::cupti; }

  Measurement measure(const std::function<void()>& call) override {
    start_recording();
    wake_up();
    const double elapsed_us = clock_us([&] {
      call();
      device_.synchronize();
    });
    ActivitySpan span = recorder_->take_span();
    span.drop_earliest();
    if (!recorder_->trace(tracing_for(span, recorder_->tracing()))) {
      recorder_->trace(Tracing::concurrent);
    }
    return {span.duration_us(), elapsed_us, span.share_of(own_kernels())};
  }

  CallProfile profile(const std::function<void()>& call) override {
    auto [builder, activities] = record(call);
    for (const Activity& activity : activities) builder.add(activity);
    return builder.finish();
  }

  CallProfile count(const std::function<void()>& call) override {
    ColdCache cache(device_, /*is_enabled=*/true);
    cache.flush_and_wait();
    auto [builder, activities] = record(call);
    const auto launches = std::ranges::count(activities, ActivityKind::kernel, &Activity::kind);
    if (launches == 0 || launches > max_counted_launches) {
      throw CountersRefused("they are read for 1 to " + std::to_string(max_counted_launches) +
                            " launches");
    }
    // The counters would take in the tracing's own instructions. The next call turns it on again.
    recorder_->trace(Tracing::off);
    const std::vector<KernelProfile> counted = count_kernels(
        device_.context(), launches, [&] { cache.flush_and_wait(); },
        [&] {
          call();
          device_.synchronize();
        });
    for (auto next = counted.begin(); const Activity& activity : activities) {
      builder.add(activity, activity.kind == ActivityKind::kernel ? *next++ : KernelProfile());
    }
    return builder.finish();
  }

 private:
  // Each takes some milliseconds in each pass.
  static constexpr std::ptrdiff_t max_counted_launches = 256;

  void start_recording() {
    device_.synchronize();
    if (recorder_->tracing() == Tracing::off) recorder_->trace(Tracing::concurrent);
    recorder_->take_span();
  }

  // The first launch after a flush takes CUPTI 160 us, and after a pause the card must also change
  // processes. One tiny kernel takes that out of the call, so that both sides start alike.
  void wake_up() {
    // Past the dispatcher, where an answer could put its own work in this one's place.
    at::native::fill_(mark_, 1);
    device_.synchronize();
  }

  std::pair<ProfileBuilder, std::vector<Activity>> record(const std::function<void()>& call) {
    start_recording();
    ProfileBuilder builder = trace_operators(device_, call);
    return {std::move(builder), recorder_->take_span().activities()};
  }

  CudaDevice& device_;
  std::unique_ptr<CuptiRecorder> recorder_;
  at::Tensor mark_ = at::empty({1}, at::kCUDA);
};

class Event {
 public:
  explicit Event(CudaDevice& device) : driver_(device.driver()) {
    device.require(driver_.cuEventCreate(&event_, CU_EVENT_DEFAULT), "cuEventCreate");
  }
  ~Event() { driver_.cuEventDestroy(event_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void record() { driver_.cuEventRecord(event_, nullptr); }
  std::optional<double> us_since(const Event& start) const {
    float elapsed_ms = 0;
    if (driver_.cuEventElapsedTime(&elapsed_ms, start.event_, event_) != CUDA_SUCCESS ||
        elapsed_ms <= 0) {
      return std::nullopt;
    }
    return 1000.0 * elapsed_ms;
  }

 private:
  const CudaDriver& driver_;
  CUevent event_ = nullptr;
};

class EventTimer final : public Timer {
 public:
  explicit EventTimer(CudaDevice& device) : device_(device), start_(device), end_(device) {}

  TimingSource source() const override { return TimingSource::events; }

  Measurement measure(const std::function<void()>& call) override {
    device_.synchronize();
    const double elapsed_us = clock_us([&] {
      start_.record();
      call();
      // An event sees one stream. Waiting first adds microseconds to both sides, and hides nothing.
      device_.synchronize();
      end_.record();
    });
    device_.synchronize();
    return {end_.us_since(start_), elapsed_us};
  }

  CallProfile profile(const std::function<void()>& call) override {
    return trace_operators(device_, call).finish();
  }

  CallProfile count(const std::function<void()>& /*call*/) override {
    throw CountersRefused("CUPTI is refused, so no kernels are listed either");
  }

 private:
  CudaDevice& device_;
  Event start_;
  Event end_;
};

}  // namespace

std::unique_ptr<Timer> make_timer(Device& device, TimingSource wanted,
                                  const EstimateConditions& conditions) {
  if (auto* emulated = dynamic_cast<VirtualDevice*>(&device)) {
    return std::make_unique<EstimateTimer>(*emulated, conditions);
  }
  auto& card = dynamic_cast<CudaDevice&>(device);
  auto recorder = wanted == TimingSource::cupti ? CuptiRecorder::start(load_cupti()) : nullptr;
  if (recorder) return std::make_unique<CuptiTimer>(card, std::move(recorder));
  return std::make_unique<EventTimer>(card);
}

}  // namespace warpmark
