#include "evaluator/judge/gpu_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/support/errors.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Whoever waits for the turn shares the lock on this file meanwhile.
fs::path queue_path(const std::string& uuid, const fs::path& folder) {
  return folder / ("warpmark-" + uuid + ".queue");
}

FileDescriptor open_lock_file(const std::string& path) {
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  constexpr mode_t readable_by_all = 0444;
  // In /tmp, O_CREAT is refused for a file that another user has made.
  int number = open(path.c_str(), flags);
  if (number < 0) number = open(path.c_str(), flags | O_CREAT, readable_by_all);
  FileDescriptor file = FileDescriptor::checked(number, "cannot open " + path);
  // Past the umask. It fails, harmlessly, for all but the owner.
  fchmod(number, readable_by_all);
  return file;
}

FileDescriptor wait_for_lock(const std::string& path, int operation) {
  FileDescriptor file = open_lock_file(path);
  while (flock(file.number(), operation) != 0) {
    if (errno != EINTR) throw_errno("cannot lock " + path);
  }
  return file;
}

}  // namespace

FileDescriptor take_gpu_turn(const std::string& uuid, GpuUse use, const fs::path& folder) {
  if (uuid.empty()) return {};
  const FileDescriptor waiting = wait_for_lock(queue_path(uuid, folder), LOCK_SH);
  return wait_for_lock(folder / ("warpmark-" + uuid + ".lock"),
                       use == GpuUse::exclusive ? LOCK_EX : LOCK_SH);
}

bool is_gpu_awaited(const std::string& uuid, const fs::path& folder) {
  return !uuid.empty() &&
         flock(open_lock_file(queue_path(uuid, folder)).number(), LOCK_EX | LOCK_NB) != 0;
}

}  // namespace warpmark
