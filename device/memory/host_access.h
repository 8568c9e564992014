#pragma once

// Catches host code that reads or writes the virtual device's memory. A GPU's process would crash;
// this one goes on with a copy of the page, so that the fault can be reported with a name.

#include "device/device.h"

namespace warpmark {

// Handles SIGSEGV for the rest of the process's life. Other addresses still crash it.
void watch_for_host_access();

// The first such access since the last call.
DeviceResult take_host_access();

// While one lives, this thread runs a LibTorch operator for the device. An access is then to memory
// that Warpmark failed to translate, and no fault of the answer's.
class InsideOperator {
 public:
  InsideOperator();
  ~InsideOperator();
  InsideOperator(const InsideOperator&) = delete;
  InsideOperator& operator=(const InsideOperator&) = delete;
};

}  // namespace warpmark
