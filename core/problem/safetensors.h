#pragma once

// The safetensors format: the length of a JSON header, the header, and the tensors' bytes.

#include <filesystem>
#include <string>
#include <vector>

#include "core/problem/problem_description.h"

namespace warpmark {

struct StoredTensor {
  TensorDescription description;
  // Row-major and little-endian.
  std::string bytes;
};

// In the order of their data. Throws UsageError for a file that is unreadable or malformed.
std::vector<StoredTensor> read_safetensors(const std::filesystem::path& path);

// Throws UsageError if the file cannot be written.
void write_safetensors(const std::filesystem::path& path, const std::vector<StoredTensor>& tensors);

}  // namespace warpmark
