#pragma once

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "sandbox/confinement/confinement.h"

namespace warpmark {

// True when it has had its way.
using Action = std::function<bool()>;

// Tries it in a child, whose crash or exception fails the test.
inline bool works(const Action& action) {
  const pid_t child = fork();
  if (child == 0) [&]() noexcept { _exit(action() ? 0 : 1); }();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status)) << "signal " << WTERMSIG(status);
  return status == 0;
}

inline bool works_under(const SandboxLayers& layers, const Action& action,
                        const Confinement& confinement = {}) {
  return works([&] {
    confine_this_process(confinement, layers);
    return action();
  });
}

// A process of the test's own, for actions to aim at.
class Bystander {
 public:
  Bystander() : id_(fork()) {
    if (id_ < 0) throw std::runtime_error("cannot fork");
    if (id_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (true) pause();
  }
  ~Bystander() {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;

  pid_t id() const { return id_; }

 private:
  pid_t id_;
};

}  // namespace warpmark
