#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <string>
#include <vector>

#include "device/memory/hollow_memory.h"
#include "emulator/emulator.h"

namespace warpmark {

// Carries taints through one call of a LibTorch operator, by calling it on each variant too. Its
// methods are called in the order in which they stand; the middle two while the labels are off.
class TaintedOperator {
 public:
  // `side` is that of the results.
  TaintedOperator(const c10::OperatorHandle& op, const std::vector<at::Tensor>& inputs, Side side);

  // Before the real call, which has `stack`.
  void try_variants(const torch::jit::Stack& stack,
                    const std::function<void(torch::jit::Stack&)>& call);
  void compare_with(const std::vector<at::Tensor>& outputs);
  void pass_on(const std::vector<at::Tensor>& outputs);

 private:
  struct Replay {
    emulator::Variant* variant;
    std::string message;
    std::vector<at::Tensor> outputs;
    // For each output. Addresses count from the start of its storage.
    std::vector<std::vector<emulator::OtherByte>> differences;
    // The variant fails, or gives results of another shape.
    bool goes_astray = false;
  };

  const c10::OperatorHandle& op_;
  std::vector<Replay> replays_;
};

}  // namespace warpmark
