#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/problem/problem_description.h"
#include "core/support/json.h"
#include "device/device.h"
#include "sandbox/file_descriptor.h"
#include "warpmark/entry_point.h"

namespace warpmark {

// Tensors that the judge and a runner both see, in one buffer made for the purpose.
class TensorExchange {
 public:
  // The judge's side. `role` starts each tensor's name in messages: "input 'x'".
  TensorExchange(Device& device, const std::string& role, std::vector<TensorDescription> layout);
  // The runner's side, from what share() gave.
  TensorExchange(Device& device, const Json& shared,
                 const std::vector<FileDescriptor>& descriptors);

  // Adds to `descriptors`, which must travel with the result.
  Json share(std::vector<int>& descriptors) const;

  const std::vector<TensorDescription>& layout() const { return layout_; }
  // Fresh handles each time, so that an answer which reshapes one in place spoils no later call.
  Tensors tensors() const;
  void write(const Tensors& values) const;
  void poison() const;
  // The start of each tensor, in the given shape. Nothing if one has another type, or lacks room.
  std::optional<Tensors> viewed_as(const std::vector<TensorDescription>& forms) const;

 private:
  std::size_t place_tensors();

  Device& device_;
  std::string role_;
  std::vector<TensorDescription> layout_;
  std::vector<std::size_t> offsets_;
  std::unique_ptr<SharedBuffer> buffer_;
};

Weights::Map by_name(const std::vector<TensorDescription>& layout, const Tensors& tensors);

}  // namespace warpmark
