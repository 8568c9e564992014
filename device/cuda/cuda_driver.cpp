#include "device/cuda/cuda_driver.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace warpmark {
namespace {

void* find_call(void* library, const std::string& symbol) {
  void* address = dlsym(library, symbol.c_str());
  // New in CUDA 12.8, and of the same signature as the call that older drivers have.
  if (address == nullptr && symbol == "cuEventElapsedTime_v2") {
    address = dlsym(library, "cuEventElapsedTime");
  }
  if (address == nullptr) throw std::runtime_error("the NVIDIA driver is too old for " + symbol);
  return address;
}

}  // namespace

CudaDriver load_cuda_driver() {
  // Never closed: LibTorch uses it until the process ends.
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("no NVIDIA driver (libcuda.so.1) was found");
  CudaDriver driver;
  // cuda.h maps each name to its current version, such as cuMemAlloc_v2. Quoting in a second step
  // takes the mapped name; the bare one is an older interface.
#define WARPMARK_QUOTE(symbol) #symbol
#define WARPMARK_LOAD_CALL(call) \
  driver.call = reinterpret_cast<decltype(driver.call)>(find_call(library, WARPMARK_QUOTE(call)));
  WARPMARK_DRIVER_CALLS(WARPMARK_LOAD_CALL)
  return driver;
}

}  // namespace warpmark
