#pragma once

#include <functional>
#include <memory>

#include "providers/http/http.h"

namespace warpmark {

// One thread that drives every transfer through libcurl's multi interface, and reuses connections.
// Tasks, timers and the transfers' handlers all run on it, so what they share needs no lock.
class HttpLoop {
 public:
  using Task = std::function<void()>;

  HttpLoop();
  // Drops the tasks, timers and transfers that are left.
  ~HttpLoop();

  // From any thread. Tasks run in order.
  void post(Task task);
  // Also waits for the task, unless this is the loop's own thread.
  void post_and_wait(const Task& task);

  // The rest are for the loop's thread.
  void run_at(HttpClock::time_point time, Task task);
  void start(const void* owner, HttpRequest request, HttpHandlers handlers);
  // Calls no handler.
  void cancel_transfers_of(const void* owner);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warpmark
