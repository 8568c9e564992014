#include "profiler/cupti_recorder.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <utility>
#include <vector>

namespace warpmark {
namespace {

constexpr std::size_t buffer_bytes = 1 << 20;

// The buffer callbacks take no argument of ours.
std::atomic<CuptiRecorder*> active_recorder = nullptr;

void ignore_callback(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                     const void* /*data*/) {}

std::vector<CUpti_ActivityKind> kinds_of(Tracing tracing) {
  if (tracing == Tracing::off) return {};
  return {tracing == Tracing::serial ? CUPTI_ACTIVITY_KIND_KERNEL
                                     : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
          CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET};
}

}  // namespace

Tracing tracing_for(const ActivitySpan& last, Tracing now) {
  // From here on, serial tracing costs about 2%. It is kept down to half of that, so that a call at
  // the limit is traced one way in all its rounds.
  constexpr double serial_from_us = 100;
  const double limit_us = now == Tracing::serial ? serial_from_us / 2 : serial_from_us;
  return last.mean_step_us().value_or(0) >= limit_us ? Tracing::serial : Tracing::concurrent;
}

std::optional<Cupti> load_cupti() {
  void* library = RTLD_DEFAULT;
  if (dlsym(library, "cuptiSubscribe") == nullptr) {
    library = dlopen(WARPMARK_CUPTI_LIBRARY, RTLD_NOW);
    if (library == nullptr) return std::nullopt;
  }
  Cupti cupti;
#define WARPMARK_LOAD_CALL(call)                                              \
  cupti.call = reinterpret_cast<decltype(cupti.call)>(dlsym(library, #call)); \
  if (cupti.call == nullptr) return std::nullopt;
  WARPMARK_CUPTI_CALLS(WARPMARK_LOAD_CALL)
  return cupti;
}

CuptiRecorder::CuptiRecorder(const Cupti& cupti) : cupti_(cupti) {
  CuptiRecorder* none = nullptr;
  if (!active_recorder.compare_exchange_strong(none, this)) {
    throw std::logic_error("CUPTI is already recording");
  }
}

std::unique_ptr<CuptiRecorder> CuptiRecorder::start(const std::optional<Cupti>& cupti) {
  if (!cupti) return nullptr;
  std::unique_ptr<CuptiRecorder> recorder(new CuptiRecorder(*cupti));
  // Subscribing is how CUPTI tells of another client.
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cupti->cuptiSubscribe(&subscriber, ignore_callback, nullptr) != CUPTI_SUCCESS) return nullptr;
  recorder->subscriber_ = subscriber;
  if (cupti->cuptiActivityRegisterCallbacks(provide_buffer, consume_buffer) != CUPTI_SUCCESS) {
    return nullptr;
  }
  return recorder->trace(Tracing::concurrent) ? std::move(recorder) : nullptr;
}

bool CuptiRecorder::trace(Tracing tracing) {
  if (tracing == tracing_) return true;
  for (const CUpti_ActivityKind kind : kinds_of(tracing_)) cupti_.cuptiActivityDisable(kind);
  tracing_ = tracing;
  for (const CUpti_ActivityKind kind : kinds_of(tracing)) {
    if (cupti_.cuptiActivityEnable(kind) == CUPTI_SUCCESS) continue;
    // Copies without the kernels would pass for a whole call.
    for (const CUpti_ActivityKind each : kinds_of(tracing)) cupti_.cuptiActivityDisable(each);
    tracing_ = Tracing::off;
    return false;
  }
  return true;
}

CuptiRecorder::~CuptiRecorder() {
  if (subscriber_ != nullptr) {
    trace(Tracing::off);
    cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cupti_.cuptiUnsubscribe(subscriber_);
  }
  active_recorder = nullptr;
}

ActivitySpan CuptiRecorder::take_span() {
  // Unforced, a buffer with an unfinished record is held back, and its work would go uncounted.
  const CUptiResult flushed = cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::size_t dropped = 0;
  cupti_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  const std::scoped_lock lock(mutex_);
  if (flushed != CUPTI_SUCCESS || dropped > 0) span_.mark_incomplete();
  return std::exchange(span_, {});
}

void CuptiRecorder::provide_buffer(std::uint8_t** buffer, std::size_t* size_bytes,
                                   std::size_t* max_records) {
  // CUPTI owns it until consume_buffer. malloc gives the 8-byte alignment that records need.
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *size_bytes = *buffer == nullptr ? 0 : buffer_bytes;
  *max_records = 0;
}

void CuptiRecorder::consume_buffer(CUcontext /*context*/, std::uint32_t /*stream*/,
                                   std::uint8_t* buffer, std::size_t /*size_bytes*/,
                                   std::size_t valid_bytes) {
  const std::unique_ptr<void, void (*)(void*)> owned(buffer, std::free);
  CuptiRecorder* recorder = active_recorder;
  if (recorder == nullptr || valid_bytes == 0) return;
  const std::scoped_lock lock(recorder->mutex_);
  CUpti_Activity* record = nullptr;
  while (true) {
    const CUptiResult next =
        recorder->cupti_.cuptiActivityGetNextRecord(buffer, valid_bytes, &record);
    if (next == CUPTI_ERROR_MAX_LIMIT_REACHED) return;
    if (next != CUPTI_SUCCESS) return recorder->span_.mark_incomplete();
    recorder->span_.add(*record);
  }
}

}  // namespace warpmark
