#pragma once

#include <ATen/core/Generator.h>

namespace warpmark {

// From now on, the virtual device draws from this CPU generator, and not from the default one.
void use_device_generator(at::Generator generator);

// While it lives, the default CPU generator continues the device's sequence, if that has its own.
// Guarded by VirtualMemory::lock.
class DrawingOnDevice {
 public:
  DrawingOnDevice() { exchange_states(); }
  ~DrawingOnDevice() { exchange_states(); }
  DrawingOnDevice(const DrawingOnDevice&) = delete;
  DrawingOnDevice& operator=(const DrawingOnDevice&) = delete;

 private:
  static void exchange_states();
};

}  // namespace warpmark
