#pragma once

// Locks on the entries of the cache, which many processes share. An entry is held while it is in
// use, so that trimming the cache cannot take it away.

#include <filesystem>

#include "sandbox/file_descriptor.h"

// How those who build, use and remove one entry of the cache keep out of each other's way. The
// kernel drops a lock when its holder dies, so a killed process blocks nobody.

namespace warpmark {

constexpr const char* cache_lock_suffix = ".lock";
// An entry has this name while it is built, and while it is removed.
constexpr const char* cache_partial_suffix = ".partial";

// The sole right to build or remove an entry.
class CacheEntryLock {
 public:
  enum class IfTaken { wait, give_up };

  CacheEntryLock(const std::filesystem::path& entry, IfTaken if_taken);
  ~CacheEntryLock();
  CacheEntryLock(const CacheEntryLock&) = delete;
  CacheEntryLock& operator=(const CacheEntryLock&) = delete;

  bool is_held() const { return file_.is_open(); }

 private:
  std::filesystem::path path_;
  FileDescriptor file_;
};

// Marks the entry as used now, and keeps it from removal until this process ends, or has used far
// more entries than a judge does. False if there is no such entry, or its seal is broken.
bool use_cache_entry(const std::filesystem::path& entry);

// While it lives, notes the entries that this process uses. An entry is checked when it is looked
// up, but may be damaged later, and a verdict must not rest on that.
class UsedCacheEntries {
 public:
  UsedCacheEntries();
  ~UsedCacheEntries();
  UsedCacheEntries(const UsedCacheEntries&) = delete;
  UsedCacheEntries& operator=(const UsedCacheEntries&) = delete;

  // Throws MachineFault if one has been damaged or replaced since. Does nothing if none lives.
  static void require_whole();
};

// With whatever a killed build left of it. False if a process is using or building it.
bool remove_cache_entry(const std::filesystem::path& entry);

}  // namespace warpmark
