#pragma once

#include "device/device.h"

namespace warpmark {

// Makes Python's torch.cuda show `device`, if that is virtual, and does nothing for a GPU. Once in
// a process, and `device` must stay for as long as Python code runs.
void install_virtual_cuda(Device& device);
// torch.cuda then describes `shown_gpu`, whichever the device stands for.
void install_virtual_cuda(Device& device, const GpuSpec& shown_gpu);

}  // namespace warpmark
