#pragma once

// Sees each LibTorch operator that runs on this thread. A problem's description, its profile and
// the estimate of its time all come from these calls, and not from its source.

#include <ATen/core/ivalue.h>

#include <functional>
#include <string_view>
#include <vector>

#include "device/operators/operator_arguments.h"

namespace warpmark {

struct OperatorCall {
  // "aten::linear" and "linear"
  std::string_view qualified_name;
  std::string_view name;
  std::string_view overload;
  const std::vector<c10::IValue>& arguments;
  // The defined tensors among the arguments and the results.
  std::vector<at::Tensor> inputs;
  std::vector<at::Tensor> outputs;

  bool only_allocates() const { return warpmark::only_allocates(qualified_name); }
};

// While it lives, calls `callback` as each LibTorch operator returns, in whichever thread, but one
// at a time. What an operator or a callback calls in turn is left out.
class OperatorObserver {
 public:
  using Callback = std::function<void(const OperatorCall&)>;

  explicit OperatorObserver(Callback callback);
  ~OperatorObserver();
  OperatorObserver(const OperatorObserver&) = delete;
  OperatorObserver& operator=(const OperatorObserver&) = delete;

 private:
  Callback callback_;
};

}  // namespace warpmark
