#include "profiler/cold_cache.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/fill_native.h>

namespace warpmark {

// Writing twice the cache's size leaves nothing of the inputs in it.
ColdCache::ColdCache(Device& device, bool is_enabled)
    : device_(device), size_bytes_(is_enabled ? 2 * device.gpu().l2_bytes : 0) {
  if (size_bytes_ > 0) require_success(device_.allocate(buffer_, size_bytes_));
}

ColdCache::~ColdCache() {
  if (buffer_ != nullptr) device_.release(buffer_);
}

void ColdCache::flush_and_wait() {
  require_success(device_.synchronize());
  if (size_bytes_ == 0) return;
  device_.reset_persisting_cache();
  at::Tensor words =
      device_.view_as_tensor({static_cast<std::byte*>(buffer_), size_bytes_}, "").view(at::kFloat);
  at::native::fill_(words, 1);
  require_success(device_.synchronize());
}

}  // namespace warpmark
