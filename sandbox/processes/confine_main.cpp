// warpmark-confine CONFINEMENT_JSON FOLDER PROGRAM [ARGUMENT...]
//
// Confining needs memory allocation, which is unsafe between fork and exec in a parent that has
// threads. So the parent spawns this program, whose child confines itself and becomes PROGRAM.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "core/support/errors.h"
#include "core/support/json.h"
#include "sandbox/processes/process.h"

namespace warpmark {
namespace {

// A parent-death signal reaches one process, and a compiler's driver has children.
void end_group_when_parent_dies() {
  std::signal(SIGTERM, [](int) { kill(-getpid(), SIGKILL); });
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0) throw_errno("cannot tie a process to its parent");
}

int end_as(pid_t child) {
  int wait_status = 0;
  if (waitpid(child, &wait_status, 0) < 0) throw_errno("cannot wait for a confined program");
  const ExitStatus status(wait_status);
  if (const auto signal = status.signal()) {
    // Or the signal might leave a core file.
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(*signal, SIG_DFL);
    std::raise(*signal);
  }
  return status.code().value_or(confinement_failed_status);
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    if (argc < 4) throw UsageError("warpmark-confine is started by warpmark alone");
    std::filesystem::current_path(argv[2]);
    end_group_when_parent_dies();
    const pid_t child = fork();
    if (child > 0) return end_as(child);
    if (child == 0) {
      confine_this_process(Json::parse(argv[1]));
      execv(argv[3], argv + 3);
    }
    throw_errno(std::string("cannot start ") + argv[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return confinement_failed_status;
  }
}
