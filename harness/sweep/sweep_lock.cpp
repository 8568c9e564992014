#include "harness/sweep/sweep_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/support/errors.h"
#include "core/support/hash.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

// A length of 0 means the whole file.
bool set_lock(const FileDescriptor& file, int command, short type, off_t start = 0,
              off_t length = 0) {
  struct flock range{};
  range.l_type = type;
  range.l_start = start;
  range.l_len = length;
  return fcntl(file.number(), command, &range) == 0;
}

}  // namespace

// Not the database itself: closing any descriptor of that would drop SQLite's own locks.
SweepLock::SweepLock(const std::filesystem::path& database, const std::string& name, Stages stages)
    : path_(std::filesystem::weakly_canonical(database).string() + "-lock") {
  // The file stays empty. Each sweep has two bytes of it: for generating, and for judging.
  const off_t start = 2 * std::stoll(sha256(name).substr(0, 12), nullptr, 16) +
                      (stages == Stages::evaluate_only ? 1 : 0);
  const off_t length = stages == Stages::all ? 2 : 1;
  do {
    file_ = FileDescriptor::checked(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                                    "cannot open " + path_);
    if (set_lock(file_, F_OFD_SETLK, F_WRLCK, start, length)) continue;
    if (errno != EAGAIN && errno != EACCES) throw_errno("cannot lock " + path_);
    fmt::print(stderr, "Waiting for another process that is running '{}'\n", printable(name));
    while (!set_lock(file_, F_OFD_SETLKW, F_WRLCK, start, length)) {
      if (errno != EINTR) throw_errno("cannot lock " + path_);
    }
  } while (!file_.is_at(path_));
}

SweepLock::~SweepLock() {
  // Its own part goes first, or two that end together would each leave the file to the other.
  set_lock(file_, F_OFD_SETLK, F_UNLCK);
  if (set_lock(file_, F_OFD_SETLK, F_WRLCK) && file_.is_at(path_)) unlink(path_.c_str());
}

}  // namespace warpmark
