#pragma once

#include <sys/types.h>

#include <chrono>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "core/support/locations.h"
#include "sandbox/folders/folder_contents.h"
#include "sandbox/processes/process.h"

namespace warpmark {

// The first use of a cache precompiles LibTorch's headers, perhaps on a busy machine.
inline constexpr double process_patience_s = 500;

// The whole environment of a `warpmark` that a test starts. nvcc takes a minute for each answer.
inline std::vector<std::string> test_environment(std::vector<std::string> more) {
  more.insert(more.end(), {"WARPMARK_CACHE_DIR=" + cache_folder().string(), "WARPMARK_NVCC=off"});
  return more;
}

// Waits up to thirty seconds.
inline bool soon(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 3000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

inline std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  for (const auto& thread : contents_of("/proc/" + std::to_string(process) + "/task")) {
    std::ifstream list(thread.path() / "children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

// A zombie has ended; it only waits for its parent.
inline bool ends_soon(pid_t process) {
  return soon([&] {
    std::string status;
    std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
    return status.empty() || status.find(") Z ") != std::string::npos;
  });
}

// Throws, with what `log` gives, if the process ends first or takes too long.
inline void run_until(Process& process, const std::function<bool()>& has_happened,
                      const std::function<std::string()>& log, double poll_s = 0.02) {
  const auto deadline = Deadline::after_seconds(process_patience_s);
  while (!has_happened()) {
    const bool has_ended = process.wait(Deadline::after_seconds(poll_s)).has_value();
    if ((has_ended && !has_happened()) || deadline.has_passed()) {
      throw std::runtime_error("the process did not get as far as expected:\n" + log());
    }
  }
}

}  // namespace warpmark
