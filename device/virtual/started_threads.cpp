#include "device/virtual/started_threads.h"

#include <c10/core/impl/LocalDispatchKeySet.h>
#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <memory>
#include <new>
#include <optional>

namespace warpmark {
namespace {

thread_local std::optional<c10::DispatchKey> key_to_pass_on;
thread_local bool is_inherited = false;

struct Start {
  void* (*routine)(void*);
  void* argument;
  c10::DispatchKey key;
};

void* start_with_key(void* owned) {
  const Start start = *std::unique_ptr<Start>(static_cast<Start*>(owned));
  include_key_in_started_threads(start.key);
  is_inherited = true;
  return start.routine(start.argument);
}

}  // namespace

void include_key_in_started_threads(c10::DispatchKey key) {
  c10::impl::tls_set_dispatch_key_included(key, true);
  key_to_pass_on = key;
  is_inherited = false;
}

bool has_inherited_key() { return is_inherited; }

}  // namespace warpmark

// Takes the place of the C library's, which std::thread and std::async call too.
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*routine)(void*), void* argument) noexcept {
  using namespace warpmark;
  static const auto create =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  if (!key_to_pass_on) return create(thread, attributes, routine, argument);
  auto* start = new (std::nothrow) Start{routine, argument, *key_to_pass_on};
  if (start == nullptr) return EAGAIN;
  const int error = create(thread, attributes, start_with_key, start);
  if (error != 0) delete start;
  return error;
}
