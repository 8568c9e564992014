#include "evaluator/supervisor/supervised.h"

#include <fcntl.h>

#include <cstdlib>

#include "core/support/locations.h"
#include "device/memory/memory_file.h"
#include "evaluator/supervisor/supervised_builder.h"

namespace warpmark {

namespace fs = std::filesystem;

void become_confined_judge(const Job& job, const Bounds& bounds, const Confinement& needs,
                           const Channel& supervisor) {
  const fs::path scratch = bounds.workspace.scratch();
  Confinement confinement =
      runner_confinement(bounds.has_gpu ? job.settings : Settings(), bounds.workspace.compiled());
  confinement.readable.insert(confinement.readable.end(), needs.readable.begin(),
                              needs.readable.end());
  for (const char* name : {"include", "problems", "toolchain.json"}) {
    confinement.readable.push_back(shared_path(name));
  }
  confinement.writable.push_back(scratch);
  confinement.may_start_processes = needs.may_start_processes;
  setenv("TMPDIR", scratch.c_str(), 1);
  fs::current_path(scratch);
  confine_this_process(confinement);
  take_memory_files_from([&supervisor](std::size_t size_bytes) {
    const Message reply = ask_supervisor(supervisor, "memory", {{"size_bytes", size_bytes}});
    return fcntl(reply.descriptors.at(0).number(), F_DUPFD_CLOEXEC, 0);
  });
  supervisor.send("confined");
}

}  // namespace warpmark
