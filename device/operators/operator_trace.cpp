#include "device/operators/operator_trace.h"

#include "device/operators/operator_observer.h"

namespace warpmark {

OperatorTrace::OperatorTrace(std::function<void(const OperatorWork&)> on_each)
    : observer_(std::make_unique<OperatorObserver>(
          [this, on_each = std::move(on_each)](const OperatorCall& call) {
            auto work = work_of(call);
            if (!work) return;
            operators_.push_back(std::move(*work));
            if (on_each) on_each(operators_.back());
          })) {}

OperatorTrace::~OperatorTrace() = default;

}  // namespace warpmark
