#include "device/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "core/support/text.h"
#include "device/cuda/cuda_device.h"
#include "device/virtual/virtual_device.h"

namespace warpmark {
namespace {

constexpr const char* visible_devices = "CUDA_VISIBLE_DEVICES";

// With one GPU in sight, no answer can stray onto another by naming device 0.
void show_only_gpu(int index) {
  // A second time, the index would count within that one.
  static bool is_chosen = false;
  if (std::exchange(is_chosen, true)) return;
  std::string chosen = std::to_string(index);
  if (const char* visible = std::getenv(visible_devices)) {
    const auto entries = split(visible, ',');
    chosen = index < std::ssize(entries) ? entries[index] : "";
  }
  setenv(visible_devices, chosen.c_str(), 1);
}

template <class Action>
auto with_card(const Settings& settings, const Action& action) {
  show_only_gpu(cuda_index(settings.device).value());
  try {
    return action(load_cuda_driver());
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("cannot use {}: {}", settings.device, error.what()));
  }
}

// Answers are judged side by side, and sums then do not depend on the number of cores.
void use_one_cpu_thread() {
  at::set_num_threads(1);
  // LLVM's OpenMP has just made this file, and removes it only at an exit that we never take.
  unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", getpid(), getuid()).c_str());
}

}  // namespace

DeviceError lack_of(std::string_view what) {
  return {cudaErrorNotSupported, "Warpmark lacks " + std::string(what), /*is_unsupported=*/true};
}

void require_success(const DeviceResult& result) {
  if (result) throw std::runtime_error(result->message);
}

void allow_tf32_as(const Settings& settings) {
  const bool is_tf32 = settings.precision == Precision::tf32;
  at::globalContext().setAllowTF32CuBLAS(is_tf32);
  // KernelBench keeps PyTorch's default, which lets cuDNN round float32 to TF32.
  at::globalContext().setAllowTF32CuDNN(is_tf32 || settings.protocol != Protocol::strict);
}

std::unique_ptr<Device> open_device(const Settings& settings) {
  c10::GradMode::set_enabled(false);
  use_one_cpu_thread();
  allow_tf32_as(settings);

  if (!cuda_index(settings.device)) {
    setenv(visible_devices, "", 1);
    return std::make_unique<VirtualDevice>(load_gpu_spec(settings.gpu), settings.protocol);
  }
  return with_card(settings, [](const CudaDriver& driver) {
    auto device = std::make_unique<CudaDevice>(driver);
    if (!at::globalContext().hasCUDA()) {
      throw std::runtime_error("this build of LibTorch has no CUDA; scripts/run installs one");
    }
    return device;
  });
}

std::string reach_device(const Settings& settings) {
  return cuda_index(settings.device) ? with_card(settings, start_cuda_driver) : "";
}

std::atomic<std::uint8_t>& garbage_byte() {
  static std::atomic<std::uint8_t> byte = poison_byte;
  return byte;
}

CoarseHalves& coarse_halves() {
  static CoarseHalves halves;
  return halves;
}

}  // namespace warpmark
