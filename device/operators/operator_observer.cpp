#include "device/operators/operator_observer.h"

#include <ATen/Parallel.h>
#include <ATen/record_function.h>

#include <mutex>

#include "device/memory/host_clock.h"

namespace warpmark {
namespace {

// LibTorch's callbacks are plain function pointers, so all observers share one.
struct Observers {
  std::mutex mutex;
  std::vector<const OperatorObserver::Callback*> callbacks;
  at::CallbackHandle handle = 0;
};

Observers& observers() {
  static Observers all;
  return all;
}

thread_local int depth = 0;

struct SavedArguments : at::ObserverContext {
  std::vector<c10::IValue> values;
};

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& record) {
  if (!is_libtorchs_own(record.name())) return nullptr;
  // LibTorch's own pool works for an operator that another thread has entered.
  if (depth++ > 0 || at::get_thread_num() > 0) return nullptr;
  auto saved = std::make_unique<SavedArguments>();
  saved->values.assign(record.inputs().begin(), record.inputs().end());
  return saved;
}

void leave(const at::RecordFunction& record, at::ObserverContext* saved) {
  if (!is_libtorchs_own(record.name())) return;
  const std::shared_ptr<void> ascend(nullptr, [](void*) { --depth; });
  if (saved == nullptr) return;
  const OffHostClock off_clock;
  const auto& arguments = static_cast<SavedArguments*>(saved)->values;
  const std::string_view qualified = record.name();
  const OperatorCall call{qualified,
                          qualified.substr(qualified.rfind(':') + 1),
                          record.overload_name(),
                          arguments,
                          tensors_among(arguments),
                          tensors_among(record.outputs())};
  const std::scoped_lock lock(observers().mutex);
  for (const auto* callback : observers().callbacks) (*callback)(call);
}

}  // namespace

OperatorObserver::OperatorObserver(Callback callback) : callback_(std::move(callback)) {
  Observers& all = observers();
  const std::scoped_lock lock(all.mutex);
  if (all.callbacks.empty()) {
    all.handle = at::addGlobalCallback(at::RecordFunctionCallback(enter, leave)
                                           .needsInputs(true)
                                           .needsOutputs(true)
                                           .scopes({at::RecordScope::FUNCTION}));
  }
  all.callbacks.push_back(&callback_);
}

OperatorObserver::~OperatorObserver() {
  Observers& all = observers();
  const std::scoped_lock lock(all.mutex);
  std::erase(all.callbacks, &callback_);
  if (all.callbacks.empty()) at::removeCallback(all.handle);
}

}  // namespace warpmark
