#include "device/virtual/device_generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Tensor.h>

#include <utility>

namespace warpmark {
namespace {

// Never destroyed, since it may hold a Python object.
at::Generator& device_generator() {
  static auto* const generator = new at::Generator;
  return *generator;
}

}  // namespace

void use_device_generator(at::Generator generator) { device_generator() = std::move(generator); }

// Most random operators take no generator, so the states change places instead.
void DrawingOnDevice::exchange_states() {
  if (!device_generator().defined()) return;
  at::Generator of_cpu = at::detail::getDefaultCPUGenerator();
  const at::Tensor state = of_cpu.get_state();
  of_cpu.set_state(device_generator().get_state());
  device_generator().set_state(state);
}

}  // namespace warpmark
