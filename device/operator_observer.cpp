#include "device/operator_observer.h"

#include <ATen/record_function.h>

namespace warpmark {
namespace {

// LibTorch's callbacks are plain function pointers.
thread_local OperatorObserver* active_observer = nullptr;

struct SavedArguments : at::ObserverContext {
  std::vector<c10::IValue> values;
};

}  // namespace

struct OperatorObserver::Hooks {
  static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& record) {
    if (!is_libtorchs_own(record.name()) || active_observer->depth_++ > 0) return nullptr;
    auto saved = std::make_unique<SavedArguments>();
    saved->values.assign(record.inputs().begin(), record.inputs().end());
    return saved;
  }

  static void leave(const at::RecordFunction& record, at::ObserverContext* saved) {
    if (!is_libtorchs_own(record.name())) return;
    const std::shared_ptr<void> ascend(nullptr, [](void*) { --active_observer->depth_; });
    if (saved == nullptr) return;
    const auto& arguments = static_cast<SavedArguments*>(saved)->values;
    const std::string_view qualified = record.name();
    active_observer->callback_({qualified, qualified.substr(qualified.rfind(':') + 1),
                                record.overload_name(), arguments, tensors_among(arguments),
                                tensors_among(record.outputs())});
  }
};

OperatorObserver::OperatorObserver(std::function<void(const OperatorCall&)> callback)
    : callback_(std::move(callback)) {
  if (active_observer != nullptr) throw std::logic_error("operator observers cannot nest");
  handle_ = at::addThreadLocalCallback(at::RecordFunctionCallback(Hooks::enter, Hooks::leave)
                                           .needsInputs(true)
                                           .needsOutputs(true)
                                           .scopes({at::RecordScope::FUNCTION}));
  active_observer = this;
}

OperatorObserver::~OperatorObserver() {
  at::removeCallback(handle_);
  active_observer = nullptr;
}

}  // namespace warpmark
