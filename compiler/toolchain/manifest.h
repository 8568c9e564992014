#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/verdict/kernel_resources.h"

namespace warpmark {

// What compiling found out about an answer.
struct Manifest {
  // The typeid name of each tag type in the host library, to a symbol of the device image.
  std::map<std::string, std::string> device_names;
  std::vector<std::string> missing_cuda_calls;
  ResourcesByKernel kernels;
  // Why nvcc compiled it in place of NVRTC. Empty if it did not.
  std::string nvcc_reason;
};

// `folder` is that of a compiled answer.
Manifest read_manifest(const std::filesystem::path& folder);
void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace warpmark
