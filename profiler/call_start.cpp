#include "profiler/call_start.h"

#include <ATen/ops/empty.h>
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace warpmark {
namespace {

// Takes the host through the allocator, the dispatcher, a launch and a copy.
void run_tiny_operators() {
  // No hook that an answer has left is called.
  const c10::impl::ExcludeDispatchKeyGuard no_python(c10::python_ks);
  const at::DisableRecordFunctionGuard no_observers;
  for (int i = 0; i < 5; ++i) at::empty({64}, at::kCUDA).fill_(1).add(1).clone();
}

}  // namespace

void settle_before_call(ColdCache& cache) {
  run_tiny_operators();
  cache.flush_and_wait();
}

}  // namespace warpmark
