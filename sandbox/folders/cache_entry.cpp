#include "sandbox/folders/cache_entry.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <mutex>

#include "core/support/errors.h"
#include "sandbox/folders/folder_seal.h"
#include "sandbox/machine_fault.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// An answer may build 32 extensions, and each takes up to three entries.
constexpr std::size_t max_entries_in_use = 128;

bool lock(const FileDescriptor& file, int operation) {
  while (flock(file.number(), operation) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

FileDescriptor open_folder(const fs::path& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

struct EntriesInUse {
  std::mutex mutex;
  std::deque<std::pair<fs::path, FileDescriptor>> folders;
  bool are_watched = false;
};

EntriesInUse& in_use() {
  static EntriesInUse entries;
  return entries;
}

void keep_open(const fs::path& entry, FileDescriptor folder) {
  const std::scoped_lock held(in_use().mutex);
  auto& folders = in_use().folders;
  folders.emplace_back(entry, std::move(folder));
  if (folders.size() > max_entries_in_use) folders.pop_front();
}

}  // namespace

CacheEntryLock::CacheEntryLock(const fs::path& entry, IfTaken if_taken)
    : path_(entry.string() + cache_lock_suffix) {
  while (!is_held()) {
    auto file =
        FileDescriptor::checked(open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666),
                                "cannot write to the cache in " + path_.parent_path().string());
    if (!lock(file, if_taken == IfTaken::wait ? LOCK_EX : LOCK_EX | LOCK_NB)) {
      if (errno == EWOULDBLOCK) return;
      throw_errno("cannot lock " + path_.string());
    }
    if (file.is_at(path_)) file_ = std::move(file);
  }
}

CacheEntryLock::~CacheEntryLock() {
  if (is_held()) unlink(path_.c_str());
}

bool use_cache_entry(const fs::path& entry) {
  FileDescriptor folder = open_folder(entry);
  if (!folder.is_open()) return has_unbroken_seal(entry);
  // Either may fail, as on a read-only disk, and the entry is as good.
  lock(folder, LOCK_SH);
  futimens(folder.number(), nullptr);
  if (!has_unbroken_seal(entry) || !folder.is_at(entry)) return false;
  keep_open(entry, std::move(folder));
  return true;
}

UsedCacheEntries::UsedCacheEntries() {
  const std::scoped_lock held(in_use().mutex);
  in_use().folders.clear();
  in_use().are_watched = true;
}

UsedCacheEntries::~UsedCacheEntries() {
  const std::scoped_lock held(in_use().mutex);
  in_use().are_watched = false;
}

void UsedCacheEntries::require_whole() {
  const std::scoped_lock held(in_use().mutex);
  if (!in_use().are_watched) return;
  for (const auto& [entry, folder] : in_use().folders) {
    if (folder.is_at(entry) && has_unbroken_seal(entry)) continue;
    throw MachineFault(entry.string() + " was damaged while it was in use");
  }
}

bool remove_cache_entry(const fs::path& entry) {
  const CacheEntryLock held(entry, CacheEntryLock::IfTaken::give_up);
  if (!held.is_held()) return false;
  const fs::path partial = entry.string() + cache_partial_suffix;
  fs::remove_all(partial);
  if (const FileDescriptor folder = open_folder(entry); folder.is_open()) {
    if (!lock(folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) return false;
    fs::rename(entry, partial);
  }
  fs::remove_all(partial);
  return true;
}

}  // namespace warpmark
