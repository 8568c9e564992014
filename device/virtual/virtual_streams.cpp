#include "device/virtual/virtual_streams.h"

namespace warpmark {
namespace {

// CUDA names its default streams with the values below this.
constexpr std::uintptr_t first_handle = 3;

DeviceError bad_handle(const std::string& kind) {
  return {cudaErrorInvalidResourceHandle, "the " + kind + " was never created, or is destroyed"};
}

}  // namespace

template <class Handle>
Handle VirtualStreams::next_handle() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<Handle>(first_handle + handles_made_++);
}

cudaStream_t VirtualStreams::create_stream() {
  return *streams_.insert(next_handle<cudaStream_t>()).first;
}

DeviceResult VirtualStreams::destroy(cudaStream_t stream) {
  if (streams_.erase(stream) == 0) return bad_handle("stream");
  return std::nullopt;
}

DeviceResult VirtualStreams::check(cudaStream_t stream) const {
  if (reinterpret_cast<std::uintptr_t>(stream) < first_handle || streams_.contains(stream)) {
    return std::nullopt;
  }
  return bad_handle("stream");
}

cudaEvent_t VirtualStreams::create_event(unsigned flags) {
  const Event event{.is_timed = (flags & cudaEventDisableTiming) == 0};
  return events_.emplace(next_handle<cudaEvent_t>(), event).first->first;
}

DeviceResult VirtualStreams::destroy(cudaEvent_t event) {
  if (events_.erase(event) == 0) return bad_handle("event");
  return std::nullopt;
}

DeviceResult VirtualStreams::check(cudaEvent_t event) const {
  if (!events_.contains(event)) return bad_handle("event");
  return std::nullopt;
}

DeviceResult VirtualStreams::record(cudaEvent_t event, cudaStream_t stream) {
  if (auto error = check(event)) return error;
  if (auto error = check(stream)) return error;
  events_.at(event).recorded_us = clock_us_;
  return std::nullopt;
}

DeviceResult VirtualStreams::time_between(cudaEvent_t start, cudaEvent_t end,
                                          float& elapsed_ms) const {
  for (cudaEvent_t event : {start, end}) {
    if (auto error = check(event)) return error;
    if (!events_.at(event).is_timed || !events_.at(event).recorded_us) {
      return DeviceError{cudaErrorInvalidResourceHandle,
                         "both events must be recorded, and made without cudaEventDisableTiming"};
    }
  }
  const double elapsed_us = *events_.at(end).recorded_us - *events_.at(start).recorded_us;
  elapsed_ms = static_cast<float>(elapsed_us / 1000);
  return std::nullopt;
}

}  // namespace warpmark
