#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warpmark {

struct CacheEntry {
  std::string kind;
  std::filesystem::path path;
  std::uint64_t size_bytes = 0;
  std::filesystem::file_time_type last_used;
};

// Least recently used first, with those that are half built. Only what has our names counts, since
// the folder may be one that holds other files.
std::vector<CacheEntry> list_cache(const std::filesystem::path& root);

// From $WARPMARK_CACHE_MAX_MIB; nothing if that is `off`. Throws UsageError.
std::optional<std::uint64_t> cache_limit_bytes();

// A lock on a folder is not seen by the other machines that share it, so what was used lately
// stays.
constexpr std::chrono::minutes cache_trim_interval{10};

// Removes the least recently used entries until the rest fit, but none that is in use or was used
// within the interval. It does nothing if any process has done so within the interval, and leaves
// what it cannot remove.
void trim_cache_if_due(const std::filesystem::path& root, std::uint64_t limit_bytes);

}  // namespace warpmark
