#include "compiler/toolchain/cache.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/support/errors.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/folders/folder_seal.h"
#include "sandbox/machine_fault.h"

namespace warpmark {

namespace fs = std::filesystem;

std::optional<fs::path> Cache::find(const std::string& kind, const std::string& key) const {
  const fs::path entry = root_ / kind / key;
  return use_cache_entry(entry) ? std::optional(entry) : std::nullopt;
}

std::optional<fs::path> Cache::find_or_build(const std::string& kind, const std::string& key,
                                             const Fill& build) const {
  if (auto found = find(kind, key)) return found;

  fs::path entry = root_ / kind / key;
  fs::create_directories(entry.parent_path());
  const CacheEntryLock lock(entry, CacheEntryLock::IfTaken::wait);
  if (use_cache_entry(entry)) return entry;
  const fs::path partial = entry.string() + cache_partial_suffix;
  fs::remove_all(partial);
  // What is there is damaged. Those who use it will find that out.
  fs::remove_all(entry);
  fs::create_directory(partial);
  if (!build(partial)) {
    fs::remove_all(partial);
    return std::nullopt;
  }
  // Or the errors that a damaged header has caused would be kept.
  UsedCacheEntries::require_whole();
  write_seal(partial);
  fs::rename(partial, entry);
  if (!use_cache_entry(entry)) throw MachineFault(entry.string() + " was damaged as it was made");
  return entry;
}

void require_room_to_compile(const fs::path& folder) {
  // An answer takes about 0.2 MiB. The rest is for what other compilers have freed meanwhile.
  constexpr off_t room_bytes = 16 << 20;
  const std::string failure = "no room to compile in " + folder.parent_path().string();
  // Taken and not looked up, because statvfs knows nothing of quotas.
  const fs::path path = folder / "room";
  const auto file =
      FileDescriptor::checked(open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600), failure);
  fs::remove(path);
  do {
    errno = posix_fallocate(file.number(), 0, room_bytes);
  } while (errno == EINTR);
  if (errno != 0) throw_errno(failure);
}

}  // namespace warpmark
