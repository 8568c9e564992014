#pragma once

// A "CUDA" tensor of the virtual device is a CPU tensor with another label, whose storage shows a
// device address in place of its own.

#include <ATen/core/Tensor.h>

#include <vector>

namespace warpmark {

// Labels a CPU tensor, in place. Its storage gets a device address, unless it has one.
void label_as_device_tensor(const at::Tensor& tensor);

// Lets kernels use a CPU tensor's storage for as long as it lives.
void pin_tensor(const at::Tensor& tensor);
bool is_pinned_tensor(const at::Tensor& tensor);

// From now on, at::from_blob takes the virtual device's addresses.
void accept_virtual_blobs();

// While it lives, `tensors` are plain CPU tensors. Throws c10::Error if one's memory is freed.
class LabelsOff {
 public:
  explicit LabelsOff(const std::vector<at::Tensor>& tensors);
  ~LabelsOff() { restore(); }
  LabelsOff(const LabelsOff&) = delete;
  LabelsOff& operator=(const LabelsOff&) = delete;

 private:
  struct Translated {
    c10::Storage storage;
    void* device_address;
    const void* host_address;
    const void* owner;
  };

  void translate(const c10::Storage& storage);
  void restore();

  std::vector<at::Tensor> labelled_;
  std::vector<Translated> translated_;
};

}  // namespace warpmark
