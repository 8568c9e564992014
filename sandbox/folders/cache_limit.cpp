#include "sandbox/folders/cache_limit.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "core/support/errors.h"
#include "core/support/text.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/folders/folder_contents.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t default_limit_mib = 4096;
constexpr const char* stamp_name = ".warpmark-trimmed";
// Other programs name folders after hashes too, so the hash alone does not show that one is ours.
constexpr std::array kinds{"answers", "headers",         "nvcc-trials", "problems",
                           "python",  "questions",       "trials",      "sent-problems",
                           "tried",   "python-problems", "tolerances"};

// A file with several names is shared among them.
std::uint64_t disk_bytes(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return 0;
  std::uint64_t bytes = static_cast<std::uint64_t>(status.st_blocks) * 512;
  if (!S_ISDIR(status.st_mode)) return bytes / std::max<std::uint64_t>(status.st_nlink, 1);
  for (const fs::directory_entry& item : contents_of(path)) bytes += disk_bytes(item);
  return bytes;
}

bool is_ours(const fs::directory_entry& item) {
  const std::string key = item.path().stem();
  if (key.size() != 64 || key.find_first_not_of("0123456789abcdef") != key.npos) return false;
  std::error_code ignored;
  const fs::file_status status = item.symlink_status(ignored);
  const fs::path suffix = item.path().extension();
  if (suffix == cache_lock_suffix) return fs::is_regular_file(status);
  return fs::is_directory(status) && (suffix.empty() || suffix == cache_partial_suffix);
}

bool is_recent(fs::file_time_type time) {
  // A time far ahead comes from a wrong clock, and must not keep anything for ever.
  return std::chrono::abs(fs::file_time_type::clock::now() - time) < cache_trim_interval;
}

bool claim_turn(const fs::path& stamp) {
  std::error_code error;
  const fs::file_time_type last = fs::last_write_time(stamp, error);
  if (!error && is_recent(last)) return false;
  const FileDescriptor file(open(stamp.c_str(), O_CREAT | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, 0666));
  return file.is_open() && futimens(file.number(), nullptr) == 0;
}

}  // namespace

std::vector<CacheEntry> list_cache(const fs::path& root) {
  std::vector<CacheEntry> entries;
  for (const char* kind : kinds) {
    std::map<fs::path, CacheEntry> by_key;
    for (const fs::directory_entry& item : contents_of(root / kind)) {
      std::error_code error;
      const fs::file_time_type used = item.last_write_time(error);
      if (error || !is_ours(item)) continue;
      const fs::path key = item.path().stem();
      CacheEntry& entry =
          by_key.try_emplace(key, CacheEntry{kind, root / kind / key, 0, used}).first->second;
      entry.size_bytes += disk_bytes(item);
      entry.last_used = std::max(entry.last_used, used);
    }
    for (auto& [key, entry] : by_key) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, {}, &CacheEntry::last_used);
  return entries;
}

std::optional<std::uint64_t> cache_limit_bytes() {
  const char* given = std::getenv("WARPMARK_CACHE_MAX_MIB");
  const std::string_view text = given == nullptr ? "" : given;
  if (text.empty()) return default_limit_mib << 20;
  if (text == "off") return std::nullopt;
  const auto mib = parse_integer(text);
  if (!mib || *mib < 1 || *mib > std::int64_t{1} << 40) {
    throw UsageError(fmt::format(
        "WARPMARK_CACHE_MAX_MIB is '{}'; give a positive number of MiB, such as {}, or off", text,
        default_limit_mib));
  }
  return static_cast<std::uint64_t>(*mib) << 20;
}

void trim_cache_if_due(const fs::path& root, std::uint64_t limit_bytes) {
  if (!claim_turn(root / stamp_name)) return;
  const std::vector<CacheEntry> entries = list_cache(root);
  std::uint64_t total_bytes = 0;
  for (const CacheEntry& entry : entries) total_bytes += entry.size_bytes;
  for (const CacheEntry& entry : entries) {
    if (total_bytes <= limit_bytes) return;
    // It may have been used since it was listed.
    std::error_code error;
    const fs::file_time_type used = fs::last_write_time(entry.path, error);
    if (is_recent(error ? entry.last_used : used)) continue;
    try {
      if (remove_cache_entry(entry.path)) total_bytes -= entry.size_bytes;
    } catch (const std::system_error&) {
      // Such as another user's entry. No verdict should be lost over it.
      continue;
    }
  }
}

}  // namespace warpmark
