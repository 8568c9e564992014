#pragma once

#include "device/device.h"

namespace warpmark {

// Makes Python's torch.cuda show `device`, if that is virtual, and does nothing for a GPU. Once in
// a process, and `device` must stay for as long as Python code runs.
void install_virtual_cuda(Device& device);

}  // namespace warpmark
