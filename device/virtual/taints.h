#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <vector>

#include "emulator/emulator.h"

namespace warpmark {

// Findings that have changed device memory, which may be only padding or scratch space. Later
// kernels and operators carry the change along. It is a fault once a copy or the host reads a
// changed byte, and the output too leaves the device that way. Guarded by VirtualMemory::lock.
class Taints {
 public:
  static Taints& of_this_process();

  void add(const std::string& kernel, const emulator::Hazard& finding);
  // Comes before the launch itself.
  void follow(emulator::Module& module, const std::string& kernel, const emulator::Launch& launch);

  // The variants that have changed one of these tensors' elements, each with its finding's message.
  // They last until the next launch or finding.
  std::vector<std::pair<emulator::Variant*, std::string>> variants_in(
      const std::vector<at::Tensor>& tensors);

  // The message of a finding that has changed one of these bytes.
  std::optional<std::string> about(const void* address, std::size_t size_bytes);
  void confirm(std::string message);
  // The first that was confirmed. All are then forgotten.
  std::optional<std::string> take_confirmed();

  // These bytes or elements have been overwritten.
  void settle(const void* address, std::size_t size_bytes);
  void settle(const at::Tensor& tensor);

 private:
  struct Taint {
    std::string kernel;
    emulator::HazardKind kind;
    std::uint32_t source_line;
    // Which of the finding's variants it began as.
    std::size_t index;
    std::string message;
    emulator::Variant variant;
  };

  void forget_what_is_gone();

  std::vector<Taint> taints_;
  std::optional<std::string> confirmed_;
};

// The same for one variant.
void settle(const at::Tensor& tensor, emulator::Variant& variant);

}  // namespace warpmark
