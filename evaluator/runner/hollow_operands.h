#pragma once

// A probe's inputs or weights, which its runner makes up. See device/memory/hollow_memory.h.

#include <memory>
#include <string>
#include <vector>

#include "core/problem/problem_description.h"
#include "core/support/json.h"
#include "device/device.h"
#include "warpmark/entry_point.h"

namespace warpmark {

class HollowOperands {
 public:
  // `role` starts each tensor's name in messages. `values` has, by name, each plain number, and the
  // elements of those tensors of integers that are not to be made up.
  HollowOperands(Device& device, std::string role, std::vector<TensorDescription> layout,
                 Json values = {});

  const std::vector<TensorDescription>& layout() const { return layout_; }
  // Fresh handles each time, so that an answer which reshapes one in place spoils no later call.
  Tensors tensors() const;

 private:
  Device& device_;
  std::string role_;
  std::vector<TensorDescription> layout_;
  Json values_;
  std::vector<std::shared_ptr<std::byte>> blocks_;
};

}  // namespace warpmark
