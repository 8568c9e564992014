#pragma once

#include <filesystem>
#include <string>

#include "harness/sweep/sweep_plan.h"
#include "sandbox/file_descriptor.h"

namespace warpmark {

// Keeps other processes from doing these stages of this sweep, which would buy each reply twice.
// The kernel ends the lock with a killed process. Its file goes with the last holder.
class SweepLock {
 public:
  // Waits for it.
  SweepLock(const std::filesystem::path& database, const std::string& name, Stages stages);
  ~SweepLock();
  SweepLock(const SweepLock&) = delete;
  SweepLock& operator=(const SweepLock&) = delete;

 private:
  std::string path_;
  FileDescriptor file_;
};

}  // namespace warpmark
