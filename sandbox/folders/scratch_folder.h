#pragma once

#include <filesystem>

#include "sandbox/file_descriptor.h"

namespace warpmark {

// A new folder in the cache's scratch/, for untrusted code to write in. It is removed on
// destruction or, if its owner is killed, when the next one is made.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& cache_folder);
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  // On a file beside the folder, out of the reach of whatever writes in it.
  FileDescriptor lock_;
};

}  // namespace warpmark
