#include "sandbox/folders/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "core/support/errors.h"
#include "sandbox/folders/folder_contents.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view lock_extension = ".lock";

fs::path lock_of(fs::path folder) { return folder += lock_extension; }

// False for anything but a folder, a link to one included.
bool open_up(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(path, ignored))) return false;
  chmod(path.c_str(), S_IRWXU);
  return true;
}

// remove_all gives up at a folder without permissions, and at one that is very deep. So this moves
// each level up to the top.
bool remove_tree(const fs::path& top) {
  std::error_code error;
  fs::remove_all(top, error);
  if (!error) return true;
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (const fs::path& folder : contents_of(top)) {
      if (!open_up(folder)) continue;
      for (const fs::path& inner : contents_of(folder)) {
        std::string place = top / "XXXXXX";
        if (!open_up(inner) || mkdtemp(place.data()) == nullptr) continue;
        has_moved = rename(inner.c_str(), place.c_str()) == 0 || has_moved;
      }
      fs::remove_all(folder, error);
    }
  }
  fs::remove_all(top, error);
  return !error;
}

void remove_with_lock(const fs::path& folder) {
  if (remove_tree(folder)) unlink(lock_of(folder).c_str());
}

// False too if whoever had the lock before has removed its file.
bool try_to_hold(const FileDescriptor& lock) {
  struct stat status{};
  return flock(lock.number(), LOCK_EX | LOCK_NB) == 0 && fstat(lock.number(), &status) == 0 &&
         status.st_nlink > 0;
}

constexpr std::string_view name_prefix = "warpmark-";
constexpr std::string_view name_pattern = "warpmark-XXXXXX";

// Earlier versions made folders without locks, and no judge lives for a day.
bool is_stale(const fs::path& folder) {
  std::error_code error;
  const auto age = fs::file_time_type::clock::now() - fs::last_write_time(folder, error);
  return !error && age > std::chrono::hours(24) && !fs::exists(lock_of(folder), error);
}

void remove_abandoned(const fs::path& parent) {
  for (fs::path path : contents_of(parent)) {
    // The cache may be a folder of the user's, with a `scratch` of its own.
    const std::string name = path.extension() == lock_extension ? path.stem() : path.filename();
    if (!name.starts_with(name_prefix) || name.size() != name_pattern.size()) continue;
    if (path.extension() == lock_extension) {
      const FileDescriptor lock(open(path.c_str(), O_RDWR | O_CLOEXEC));
      if (try_to_hold(lock)) remove_with_lock(path.replace_extension());
    } else if (is_stale(path)) {
      remove_tree(path);
    }
  }
}

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& cache_folder) {
  const fs::path parent = cache_folder / "scratch";
  fs::create_directories(parent);
  remove_abandoned(parent);
  // Another process may take a new lock for an abandoned one.
  for (int attempts_left = 100; attempts_left > 0; --attempts_left) {
    std::string pattern = lock_of(fs::canonical(parent) / name_pattern);
    lock_ = FileDescriptor::checked(mkostemps(pattern.data(), lock_extension.size(), O_CLOEXEC),
                                    "cannot write in " + parent.string());
    if (!try_to_hold(lock_)) continue;
    path_ = fs::path(pattern).replace_extension();
    if (mkdir(path_.c_str(), S_IRWXU) == 0) return;
    if (errno != EEXIST) break;
  }
  throw_errno("cannot make a folder in " + parent.string());
}

ScratchFolder::~ScratchFolder() { remove_with_lock(path_); }

}  // namespace warpmark
