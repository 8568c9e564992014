#pragma once

#include <csignal>
#include <utility>
#include <vector>

namespace warpmark {

// While it exists, Ctrl-C, SIGTERM and a lost terminal ask the process to stop instead of ending
// it.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  // Once this has given true, the next signal ends the process, as incomplete. Not sooner, since
  // programs such as `timeout` deliver one signal twice.
  bool notice();

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

}  // namespace warpmark
