#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "device/operators/operator_work.h"

namespace warpmark {

class OperatorObserver;

// Records the operators that are called while it lives, on either device. What an operator
// calls in turn is left out, as are views and allocations.
class OperatorTrace {
 public:
  // `on_each` hears of each operator as it is recorded.
  explicit OperatorTrace(std::function<void(const OperatorWork&)> on_each = {});
  ~OperatorTrace();
  OperatorTrace(const OperatorTrace&) = delete;
  OperatorTrace& operator=(const OperatorTrace&) = delete;

  const std::vector<OperatorWork>& operators() const { return operators_; }

 private:
  std::vector<OperatorWork> operators_;
  std::unique_ptr<OperatorObserver> observer_;
};

}  // namespace warpmark
