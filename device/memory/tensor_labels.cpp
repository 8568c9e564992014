#include "device/memory/tensor_labels.h"

#include <ATen/ops/from_blob.h>
#include <dlfcn.h>
#include <fmt/ranges.h>

#include "device/memory/host_clock.h"
#include "device/memory/virtual_memory.h"

namespace warpmark {
namespace {

bool accepts_blobs = false;

VirtualMemory& memory() { return VirtualMemory::of_this_process(); }

// LibTorch has no public way to change a tensor's device and keep its storage.
struct DeviceLabel : c10::TensorImpl {
  static void set(const at::Tensor& tensor, bool on_device) {
    const c10::Device device = on_device ? c10::Device(at::kCUDA, 0) : c10::Device(at::kCPU);
    c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
    impl->*(&DeviceLabel::device_opt_) = device;
    impl->_change_backend_component_keys(device);
  }
};

// Owns a storage's memory, and its place in the device's address space.
struct Mapping {
  c10::DataPtr host;
  void* address;

  static void release(void* owned) {
    const OffHostClock off_clock;
    const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(owned));
    memory().unmap(mapping->address);
  }
};

bool is_mapped(const c10::Storage& storage) {
  return storage.data_ptr().get_deleter() == &Mapping::release;
}

std::span<std::byte> bytes_of(const c10::Storage& storage) {
  return {static_cast<std::byte*>(storage.mutable_data()), storage.nbytes()};
}

void unmap_with_storage(const c10::Storage& storage, void* address) {
  c10::DataPtr& pointer = storage.mutable_data_ptr();
  auto* mapping = new Mapping{std::move(pointer), address};
  pointer = c10::DataPtr(address, mapping, &Mapping::release, at::kCPU);
}

// Leaves the storage's owner as it is.
void show_address(const c10::Storage& storage, void* address) {
  c10::DataPtr& pointer = storage.mutable_data_ptr();
  const c10::DeleterFnPtr deleter = pointer.get_deleter();
  pointer = c10::DataPtr(address, pointer.release_context(), deleter, at::kCPU);
}

std::byte* require_device_memory(const c10::Storage& storage) {
  std::byte* host_address = memory().find(storage.data(), storage.nbytes());
  TORCH_CHECK(host_address != nullptr, "a CUDA tensor needs ", storage.nbytes(),
              " bytes of device memory, but starts at ", memory().describe(storage.data()));
  return host_address;
}

bool has_memory(const at::Tensor& tensor) {
  return tensor.has_storage() && tensor.storage().nbytes() > 0 && !tensor._is_zerotensor();
}

}  // namespace

void label_as_device_tensor(const at::Tensor& tensor) {
  DeviceLabel::set(tensor, true);
  if (!has_memory(tensor)) return;
  const c10::Storage& storage = tensor.storage();
  if (VirtualMemory::is_device_address(storage.data()) ||
      memory().find(storage.data(), 1) != nullptr) {
    return;
  }
  const std::string name = tensor.is_nested()
                               ? "a nested tensor"
                               : fmt::format("a tensor of shape {}", tensor.sizes().vec());
  unmap_with_storage(storage, memory().map(bytes_of(storage), name));
}

void pin_tensor(const at::Tensor& tensor) {
  if (!has_memory(tensor)) return;
  const std::string name = fmt::format("a pinned tensor of shape {}", tensor.sizes().vec());
  const std::span<std::byte> bytes = bytes_of(tensor.storage());
  if (memory().pin(bytes, name)) unmap_with_storage(tensor.storage(), bytes.data());
}

bool is_pinned_tensor(const at::Tensor& tensor) {
  return tensor.is_cpu() && has_memory(tensor) &&
         memory().find(tensor.storage().data(), 1) == tensor.storage().data();
}

void accept_virtual_blobs() { accepts_blobs = true; }

LabelsOff::LabelsOff(const std::vector<at::Tensor>& tensors) {
  try {
    for (const at::Tensor& tensor : tensors) {
      // A CPU scalar may have come to share its storage with a result. But a CPU tensor made over
      // a device address stays as it is, and faults as it would beside a GPU.
      if (has_memory(tensor) && (tensor.is_cuda() || is_mapped(tensor.storage()))) {
        translate(tensor.storage());
      }
      if (!tensor.is_cuda()) continue;
      DeviceLabel::set(tensor, false);
      labelled_.push_back(tensor);
    }
  } catch (...) {
    restore();
    throw;
  }
}

void LabelsOff::translate(const c10::Storage& storage) {
  if (!VirtualMemory::is_device_address(storage.data())) return;
  std::byte* host_address = require_device_memory(storage);
  translated_.push_back(
      {storage, storage.mutable_data(), host_address, storage.data_ptr().get_context()});
  show_address(storage, host_address);
}

void LabelsOff::restore() {
  for (const auto& [storage, device_address, host_address, owner] : translated_) {
    // Otherwise the operator has resized it, and labelling gives it a new address.
    if (storage.data() == host_address && storage.data_ptr().get_context() == owner) {
      show_address(storage, device_address);
    }
  }
  for (const at::Tensor& tensor : labelled_) label_as_device_tensor(tensor);
}

}  // namespace warpmark

// Takes the place of LibTorch's own, behind at::from_blob, which asks the driver about the pointer.
at::Tensor at::TensorMaker::make_tensor() {
  static const auto original = reinterpret_cast<Tensor (*)(TensorMaker*)>(
      dlsym(RTLD_NEXT, "_ZN2at11TensorMaker11make_tensorEv"));
  if (!warpmark::accepts_blobs || !opts_.device().is_cuda()) return original(this);
  opts_ = opts_.device(kCPU);
  device_ = kCPU;
  Tensor tensor = original(this);
  if (warpmark::has_memory(tensor)) warpmark::require_device_memory(tensor.storage());
  warpmark::DeviceLabel::set(tensor, true);
  return tensor;
}
