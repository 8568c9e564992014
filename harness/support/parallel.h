#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace warpmark {

// The cores that this process may use, which under a scheduler are fewer than the machine has.
inline int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return CPU_COUNT(&cores);
}

// Calls work(0) to work(count - 1), starting them in order. After an exception no more are
// started, and it is rethrown when those under way have ended.
inline void for_each_in_parallel(std::size_t count, std::size_t thread_count,
                                 const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::once_flag first_failure;
  std::exception_ptr failure;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> threads(std::min(count, thread_count));
    for (std::jthread& thread : threads) thread = std::jthread(take_work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpmark
