#include "sandbox/folders/folder_seal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "sandbox/file_descriptor.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr const char* seal_name = "seal.json";
// An answer's files have some 0.1 MiB, and a precompiled header some 100.
constexpr std::uintmax_t max_hashed_bytes = 2 << 20;

std::string digest_of(const fs::path& file) {
  const std::uintmax_t size_bytes = fs::file_size(file);
  if (size_bytes <= max_hashed_bytes) return sha256(read_file(file));
  return fmt::format("{} {}", size_bytes, fs::last_write_time(file).time_since_epoch().count());
}

}  // namespace

std::string seal_of(const fs::path& folder) {
  Json digests = Json::object();
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (!file.is_regular_file()) continue;
    if (file.file_size() > max_hashed_bytes) {
      fsync(FileDescriptor(open(file.path().c_str(), O_RDONLY | O_CLOEXEC)).number());
    }
    digests[file.path().filename().string()] = digest_of(file);
  }
  return dump_json(digests);
}

bool matches_seal(const fs::path& folder, const std::string& seal) {
  const Json digests = Json::parse(seal, nullptr, /*allow_exceptions=*/false);
  if (!digests.is_object()) return false;
  try {
    for (const auto& file : digests.items()) {
      if (file.value() != digest_of(folder / file.key())) return false;
    }
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void write_seal(const fs::path& folder) { write_file(folder / seal_name, seal_of(folder)); }

bool has_unbroken_seal(const fs::path& folder) {
  try {
    return matches_seal(folder, read_file(folder / seal_name));
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace warpmark
