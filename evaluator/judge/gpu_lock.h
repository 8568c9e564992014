#pragma once

// Lets the Warpmark processes of one machine take turns on a card, so that none disturbs another's
// timing. The lock is on a file, so a process that is killed leaves nothing locked.

#include <filesystem>
#include <string>

#include "sandbox/file_descriptor.h"

namespace warpmark {

enum class GpuUse { shared, exclusive };

// Waits for its turn on a GPU, among all the Warpmark processes that see `folder`. The turn lasts
// as long as the descriptor, and so ends with a killed process. No UUID means no GPU and no wait.
FileDescriptor take_gpu_turn(const std::string& uuid, GpuUse use,
                             const std::filesystem::path& folder = "/tmp");

// Whether any process is waiting in take_gpu_turn.
bool is_gpu_awaited(const std::string& uuid, const std::filesystem::path& folder = "/tmp");

}  // namespace warpmark
