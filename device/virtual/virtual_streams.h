#pragma once

#include <map>
#include <optional>
#include <set>

#include "device/device.h"

namespace warpmark {

// The virtual device's streams and events. Work runs in the order it is issued, which is one of
// the orders that streams allow, so this only checks handles and keeps a clock. StreamOrder looks
// for work that depends on that choice.
class VirtualStreams {
 public:
  cudaStream_t create_stream();
  DeviceResult destroy(cudaStream_t stream);
  DeviceResult check(cudaStream_t stream) const;

  cudaEvent_t create_event(unsigned flags);
  DeviceResult destroy(cudaEvent_t event);
  DeviceResult check(cudaEvent_t event) const;
  DeviceResult record(cudaEvent_t event, cudaStream_t stream);
  DeviceResult time_between(cudaEvent_t start, cudaEvent_t end, float& elapsed_ms) const;

  void advance_clock(double duration_us) { clock_us_ += duration_us; }

 private:
  struct Event {
    bool is_timed = true;
    std::optional<double> recorded_us;
  };

  template <class Handle>
  Handle next_handle();

  std::set<cudaStream_t> streams_;
  std::map<cudaEvent_t, Event> events_;
  std::uintptr_t handles_made_ = 0;
  double clock_us_ = 0;
};

}  // namespace warpmark
