#include "evaluator/supervised.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/locations.h"
#include "device/memory_file.h"
#include "evaluator/runner_confinement.h"
#include "evaluator/supervised_builder.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// The judge can put a link in a path at any moment, so `path` becomes the name of a descriptor.
FileDescriptor pin_below(const fs::path& top, std::string& path) {
  auto pinned =
      FileDescriptor::checked(open(path.c_str(), O_PATH | O_CLOEXEC), "cannot open " + path);
  path = fmt::format("/proc/self/fd/{}", pinned.number());
  if (!fs::read_symlink(path).string().starts_with(top.string() + "/")) {
    throw std::runtime_error("a runner can have no folder outside its judge's");
  }
  return pinned;
}

}  // namespace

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

std::vector<FileDescriptor> keep_within(const Bounds& bounds, const std::string& answer_folder,
                                        Confinement& confinement) {
  if (confinement.may_use_gpu && !bounds.has_gpu) {
    throw std::runtime_error("a runner can have no GPU while its judge has none");
  }
  if (const char* models = std::getenv("HF_HUB_CACHE")) std::erase(confinement.readable, models);
  std::vector<FileDescriptor> pinned;
  // The first only: one of our own folders that it equals is readable anyway.
  if (const auto folder = std::ranges::find(confinement.readable, answer_folder);
      folder != confinement.readable.end()) {
    pinned.push_back(pin_below(bounds.workspace.root, *folder));
  }
  for (std::string& path : confinement.writable) {
    pinned.push_back(pin_below(bounds.workspace.scratch(), path));
  }
  return pinned;
}

}  // namespace warpmark
