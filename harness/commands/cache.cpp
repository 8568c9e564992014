#include "harness/commands/cache.h"

#include <fmt/format.h>

#include <map>

#include "core/support/json.h"
#include "core/support/locations.h"
#include "core/support/text.h"
#include "sandbox/folders/cache_entry.h"
#include "sandbox/folders/cache_limit.h"

namespace warpmark {
namespace {

double as_mib(std::uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

struct Tally {
  std::size_t entries = 0;
  std::uint64_t size_bytes = 0;

  void add(const CacheEntry& entry) {
    ++entries;
    size_bytes += entry.size_bytes;
  }
  Json json() const { return {{"entries", entries}, {"size_bytes", size_bytes}}; }
  void print_row(std::string_view label) const {
    fmt::print("{:<16}{:>9}{:>10.1f}\n", label, entries, as_mib(size_bytes));
  }
};

std::filesystem::path checked_cache_folder() {
  std::filesystem::path folder = cache_folder();
  if (std::filesystem::exists(folder) && !std::filesystem::is_directory(folder)) {
    throw UsageError(fmt::format("{} is not a folder; set WARPMARK_CACHE_DIR", folder.string()));
  }
  return folder;
}

}  // namespace

ExitCode cache_command(const SharedOptions& shared) {
  const std::filesystem::path folder = checked_cache_folder();
  const auto limit_bytes = cache_limit_bytes();
  Tally total;
  std::map<std::string, Tally> kinds;
  for (const CacheEntry& entry : list_cache(folder)) {
    total.add(entry);
    kinds[entry.kind].add(entry);
  }
  if (shared.json) {
    Json result = total.json();
    result["folder"] = folder.string();
    result["limit_bytes"] = or_null(limit_bytes);
    result["kinds"] = Json::object();
    for (const auto& [kind, tally] : kinds) result["kinds"][kind] = tally.json();
    print_json(result);
    return ExitCode::done;
  }
  fmt::print("Folder: {}\nLimit: {} (WARPMARK_CACHE_MAX_MIB)\n\n", printable(folder.string()),
             limit_bytes ? fmt::format("{} MiB", as_mib(*limit_bytes)) : "off");
  fmt::print("{:<16}{:>9}{:>10}\n", "kind", "entries", "MiB");
  for (const auto& [kind, tally] : kinds) tally.print_row(kind);
  total.print_row("all");
  return ExitCode::done;
}

ExitCode cache_clear_command(const SharedOptions& shared) {
  const std::filesystem::path folder = checked_cache_folder();
  Tally removed;
  Tally in_use;
  Tally failed;
  std::string failure;
  for (const CacheEntry& entry : list_cache(folder)) {
    try {
      (remove_cache_entry(entry.path) ? removed : in_use).add(entry);
    } catch (const std::system_error& error) {
      failed.add(entry);
      failure = error.what();
    }
  }
  if (shared.json) {
    print_json({{"removed", removed.json()}, {"in_use", in_use.json()}, {"failed", failed.json()}});
  } else {
    fmt::print("Entries removed from {}: {} ({:.1f} MiB).\n", printable(folder.string()),
               removed.entries, as_mib(removed.size_bytes));
    if (in_use.entries > 0) fmt::print("Left, since they are in use: {}.\n", in_use.entries);
  }
  if (failed.entries == 0) return ExitCode::done;
  throw std::runtime_error(
      fmt::format("entries that could not be removed: {}; {}", failed.entries, failure));
}

}  // namespace warpmark
