#pragma once

#include <filesystem>

#include "core/settings/device_info.h"

namespace warpmark {

// Throws UsageError, naming the file, unless it gives every figure of a GPU.
GpuSpec read_gpu_file(const std::filesystem::path& path);

}  // namespace warpmark
