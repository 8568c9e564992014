#include "harness/support/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <mutex>
#include <optional>

#include "core/support/stopwatch.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr const char* erase_line = "\r\033[K";
// A bar that wraps in a narrow window could not be erased.
constexpr const char* wrap_off = "\033[?7l";
constexpr const char* wrap_on = "\033[?7h";
constexpr double log_interval_us = 30e6;

}  // namespace

struct Progress::State {
  void draw() {
    if (!bar) return;
    std::cerr << erase_line;
    if (done >= total) return;
    bar->set_option(indicators::option::MaxProgress{total});
    bar->set_option(indicators::option::PostfixText{fmt::format("{}/{} {}", done, total, status)});
    std::cerr << wrap_off;
    bar->set_progress(done);
    std::cerr << wrap_on;
  }

  void print(const std::string& line) {
    std::cerr << fmt::format("{}{}\n", bar ? erase_line : "", printable(line));
  }

  std::string title;
  std::size_t total = 0;
  std::size_t done = 0;
  std::string status;
  Stopwatch since_status_line;
  std::optional<indicators::ProgressBar> bar;
  std::mutex mutex;
};

Progress::Progress(const std::string& title, std::size_t total)
    : state_(std::make_unique<State>()) {
  namespace option = indicators::option;
  state_->title = title;
  if (isatty(STDERR_FILENO) == 1) {
    state_->bar.emplace(option::Stream{std::cerr}, option::BarWidth{12});
  }
  set_total(total);
}

Progress::~Progress() {
  if (state_->bar) std::cerr << erase_line;
}

void Progress::advance(const std::string& line) {
  const std::scoped_lock lock(state_->mutex);
  ++state_->done;
  if (!line.empty()) {
    const std::string total = std::to_string(state_->total);
    state_->print(fmt::format("[{:>{}}/{}] {}", state_->done, total.size(), total, line));
  }
  state_->draw();
}

void Progress::say(const std::string& line) {
  const std::scoped_lock lock(state_->mutex);
  state_->print(line);
  state_->draw();
}

void Progress::set_total(std::size_t total) {
  const std::scoped_lock lock(state_->mutex);
  if (total == state_->total) return;
  if (state_->total == 0) state_->print(state_->title);
  state_->total = total;
  state_->draw();
}

void Progress::set_status(const std::string& status) {
  const std::scoped_lock lock(state_->mutex);
  if (std::exchange(state_->status, status) != status) state_->draw();
  if (state_->bar || status.empty() || state_->since_status_line.elapsed_us() < log_interval_us)
    return;
  state_->print(fmt::format("{} of {} done; {}", state_->done, state_->total, status));
  state_->since_status_line = {};
}

}  // namespace warpmark
