#pragma once

#include <filesystem>
#include <system_error>
#include <vector>

namespace warpmark {

// For a folder that other processes change: what is missing or cannot be read is left out.
inline std::vector<std::filesystem::directory_entry> contents_of(
    const std::filesystem::path& folder) {
  std::vector<std::filesystem::directory_entry> contents;
  std::error_code error;
  for (std::filesystem::directory_iterator item(folder, error); !error && item != end(item);
       item.increment(error)) {
    contents.push_back(*item);
  }
  return contents;
}

}  // namespace warpmark
