#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

namespace warpmark {

// For a command that runs long, with many requests under way.
inline void prepare_process() {
  // A file that may not grow then fails like a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // Each request has a socket.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1 << 16));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace warpmark
