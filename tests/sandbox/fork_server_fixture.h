#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/processes/fork_server.h"

namespace warpmark {

// A fork server in a child process, which takes `requests`.
class WithForkServer : public testing::Test {
 protected:
  // The arguments are those of serve_forks, after its channel.
  template <class... Arguments>
  explicit WithForkServer(const Arguments&... arguments) {
    auto [near, far] = Channel::make_pair();
    server = fork();
    if (server == 0) {
      near = Channel(FileDescriptor());
      serve_forks(far, arguments...);
      _exit(0);
    }
    requests = std::move(near);
  }
  ~WithForkServer() override {
    requests = Channel(FileDescriptor());
    waitpid(server, nullptr, 0);
  }

  pid_t server;
  Channel requests{FileDescriptor()};
};

}  // namespace warpmark
