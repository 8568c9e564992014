#pragma once

#include "device/device.h"

namespace warpmark {

// KernelBench's first version timed with whatever the cache held.
constexpr bool flushes_cache(Protocol protocol) { return protocol != Protocol::kernelbench_v0; }

// Empties the GPU's L2 cache, which all processes share.
class ColdCache {
 public:
  ColdCache(Device& device, bool is_enabled);
  ~ColdCache();
  ColdCache(const ColdCache&) = delete;
  ColdCache& operator=(const ColdCache&) = delete;

  // Leaves the device idle, so that whatever runs next belongs to the timed call.
  void flush_and_wait();

 private:
  Device& device_;
  std::size_t size_bytes_;
  void* buffer_ = nullptr;
};

}  // namespace warpmark
