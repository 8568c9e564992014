#pragma once

// Limits that the kernel does not keep for an ordinary user, so that a parent has to look.
// RLIMIT_DATA misses stacks and shared mappings, and cannot be set beside CUDA. RLIMIT_NPROC counts
// all of the user's threads, and none of root's.

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "sandbox/processes/work_clock.h"

namespace warpmark {

// Half of the memory of the machine or its container, or `ulimit -m` if that is less.
std::uint64_t answer_memory_bytes();

struct UsageLimits {
  // Resident or swapped out. Mapped files do not count, since the kernel can drop them.
  std::uint64_t max_memory_bytes = answer_memory_bytes();
  std::uint64_t max_threads = 256;
  // Only a runner that may start compilers has more than one.
  std::uint64_t max_processes = 32;
};

struct FolderLimits {
  std::uint64_t max_bytes = 0;
  std::uint64_t max_files = 0;
};

// What the process and those that it has started do beyond their limits, such as "running over 256
// threads".
std::optional<std::string> find_excess(pid_t process, const UsageLimits& limits);

std::optional<std::string> find_excess(const std::filesystem::path& folder,
                                       const FolderLimits& limits);

// Of the process alone, and much quicker than activity_of.
double cpu_s_of(pid_t process);
ProcessActivity activity_of(pid_t process);

int count_processes_in_group(pid_t leader);

}  // namespace warpmark
