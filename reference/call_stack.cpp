#include "reference/call_stack.h"

#include <ATen/core/Tensor.h>
#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "device/operators/operator_observer.h"

namespace warpmark {
namespace {

thread_local CallStack* recorded_throw = nullptr;

bool has_nan(const at::Tensor& tensor) { return tensor.isnan().any().item<bool>(); }
bool is_finite(const at::Tensor& tensor) { return tensor.isfinite().all().item<bool>(); }

}  // namespace

CallStack current_stack() {
  constexpr int max_frames = 256;
  CallStack stack(max_frames);
  stack.resize(backtrace(stack.data(), max_frames));
  return stack;
}

// A handler runs after the stack is unwound, so this stands in for the C++ library's function that
// every `throw` calls.
void throw_and_record(void* exception, void* type, void (*destroy)(void*)) asm("__cxa_throw");

void throw_and_record(void* exception, void* type, void (*destroy)(void*)) {
  static auto* const real_throw =
      reinterpret_cast<decltype(&throw_and_record)>(dlsym(RTLD_NEXT, "__cxa_throw"));
  // Taken away meanwhile, in case recording throws.
  if (CallStack* stack = std::exchange(recorded_throw, nullptr)) {
    *stack = current_stack();
    recorded_throw = stack;
  }
  real_throw(exception, type, destroy);
  std::abort();
}

ThrowRecorder::ThrowRecorder() : outer_(std::exchange(recorded_throw, &stack_)) {}

ThrowRecorder::~ThrowRecorder() { recorded_throw = outer_; }

void find_non_finite_operator(const std::function<void()>& action,
                              const std::function<void()>& on_candidate) {
  bool found = false;
  bool found_nan = false;
  const OperatorObserver observer([&](const OperatorCall& call) {
    if (found_nan || call.only_allocates() || std::ranges::all_of(call.outputs, is_finite)) return;
    found_nan = std::ranges::any_of(call.outputs, has_nan);
    if (found_nan || !found || std::ranges::all_of(call.inputs, is_finite)) {
      found = true;
      on_candidate();
    }
  });
  action();
}

}  // namespace warpmark
