#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace warpmark {

// Folders named after a hash of whatever went into them. Any number of processes may share it:
// an entry is built once, appears whole or not at all, and never changes. One that is found
// damaged is built again.
class Cache {
 public:
  // Fills the empty folder that it is given, and returns whether the result is worth keeping.
  using Fill = std::function<bool(const std::filesystem::path&)>;

  explicit Cache(std::filesystem::path root) : root_(std::move(root)) {}

  // Nothing if it has not been built.
  std::optional<std::filesystem::path> find(const std::string& kind, const std::string& key) const;

  // Nothing if `build` declined.
  std::optional<std::filesystem::path> find_or_build(const std::string& kind,
                                                     const std::string& key,
                                                     const Fill& build) const;

 private:
  std::filesystem::path root_;
};

// Throws std::system_error unless `folder` can take far more than a compiler writes. A compiler
// that runs out of disk fails as it does for a bad source, and frees what it wrote. Its message
// cannot tell the two apart, since a source can print any.
void require_room_to_compile(const std::filesystem::path& folder);

}  // namespace warpmark
