#pragma once

// Makes LibTorch show a CUDA device that is really the CPU. Around each operator, the labels come
// off its tensors (see tensor_labels.h), and go on to the results.

#include "device/device.h"

namespace warpmark {

// The slow part of installing. It has no effect by itself, and may precede the choice of device.
void register_virtual_operators();

// For the calling thread, and for the rest of the process's life.
void install_virtual_tensors();

// Whether this process's CUDA tensors are virtual.
bool has_virtual_tensors();

// The answer has asked for something that a GPU could do. It becomes the device's fault.
void refuse_as_unsupported(std::string message);
// The first of those since the last call, such as an operator from another thread.
DeviceResult take_unsupported_use();

}  // namespace warpmark
