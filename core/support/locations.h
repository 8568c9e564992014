#pragma once

// Where Warpmark's own programs and files are. They are found from the running program's path, so
// that a build folder and an installation both work wherever they are put.

#include <filesystem>
#include <string>

namespace warpmark {

std::string warpmark_version();

// Files that come with Warpmark, found from the running program's own path.
std::filesystem::path shared_path(const std::string& name);
std::filesystem::path helper_program(const std::string& name);

// $WARPMARK_CACHE_DIR, else $XDG_CACHE_HOME/warpmark, else ~/.cache/warpmark.
std::filesystem::path cache_folder();

}  // namespace warpmark
