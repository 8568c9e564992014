#pragma once

// LibTorch's operators where memory is hollow. Each runs on the meta device, which gives the shapes
// of its results, and those get hollow memory. One whose tensors are all small really runs, so that
// the tables of sizes and offsets which an answer builds stay right.

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <vector>

#include "device/memory/hollow_memory.h"

namespace warpmark {

// The `inputs`, which are on the stack, must have their labels off. `side` is where the results
// belong.
void call_on_hollow_tensors(const c10::OperatorHandle& op, torch::jit::Stack& stack,
                            const std::vector<at::Tensor>& inputs, Side side,
                            const std::function<void()>& really_call);

// A CPU tensor with the same shape and type.
at::Tensor hollow_like(const at::Tensor& tensor, Side side);

// Whether the operator only looks at a tensor in another shape, so that it fails as on a GPU.
bool only_reshapes(const c10::FunctionSchema& schema);

}  // namespace warpmark
