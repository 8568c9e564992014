#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace warpmark {

// On standard error: a bar on a terminal, and plain lines anywhere else. Threads may share it.
class Progress {
 public:
  Progress(const std::string& title, std::size_t total);
  ~Progress();

  // Counts one step. A `line` stays on the screen, above the bar.
  void advance(const std::string& line = {});
  // The same without a step.
  void say(const std::string& line);

  void set_total(std::size_t total);
  // Stands beside the bar. A log gets it as a line, twice a minute.
  void set_status(const std::string& status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpmark
