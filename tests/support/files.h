#pragma once

#include <filesystem>
#include <string_view>

#include "core/support/files.h"

namespace warpmark {

inline std::filesystem::path write_with_folders(const std::filesystem::path& path,
                                                std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, content);
  return path;
}

}  // namespace warpmark
