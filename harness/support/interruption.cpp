#include "harness/support/interruption.h"

#include <unistd.h>

#include <atomic>

#include "harness/support/exit_code.h"

namespace warpmark {
namespace {

std::atomic<bool> was_signalled = false;
std::atomic<bool> was_noticed = false;

void on_signal(int number) {
  // A closing terminal hangs up more than once.
  if (was_noticed && number != SIGHUP) _exit(static_cast<int>(ExitCode::incomplete));
  was_signalled = true;
}

}  // namespace

Interruption::Interruption() {
  was_signalled = was_noticed = false;
  // SIGPIPE, because Ctrl-C also ends the `tee` that reads the log.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    // As under nohup.
    if (number == SIGHUP && before.sa_handler == SIG_IGN) continue;
    struct sigaction action{};
    action.sa_handler = number == SIGPIPE ? SIG_IGN : on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
    replaced_.emplace_back(number, before);
  }
}

Interruption::~Interruption() {
  for (const auto& [number, action] : replaced_) sigaction(number, &action, nullptr);
}

bool Interruption::notice() { return was_noticed = was_signalled.load(); }

}  // namespace warpmark
