#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>

#include <stdexcept>

#include "device/virtual/stream_order.h"
#include "device/virtual/virtual_tensors.h"
#include "warpmark/answer/launch.h"

namespace warpmark::runtime {

cudaStream_t current_stream() {
  if (has_virtual_tensors()) return StreamOrder::of_this_process().current_stream;
  const c10::Stream stream = c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStream({c10::kCUDA, 0});
  if (stream.id() == 0) return nullptr;
  // c10::cuda::CUDAStream::stream(), which a CPU build lacks. That class holds only a c10::Stream.
  static const auto handle_of = reinterpret_cast<cudaStream_t (*)(const c10::Stream*)>(
      dlsym(RTLD_DEFAULT, "_ZNK3c104cuda10CUDAStream6streamEv"));
  if (handle_of == nullptr) throw std::runtime_error("LibTorch does not tell its current stream");
  return handle_of(&stream);
}

}  // namespace warpmark::runtime
