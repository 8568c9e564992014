#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "core/support/json.h"

namespace warpmark {

// Of each of a kernel's three buffers.
constexpr std::size_t case_buffer_bytes = 64 << 20;
// Fills them with small positive numbers, as floats and as halves.
constexpr unsigned char case_fill_byte = 0x3C;

// A line of launches.jsonl.
struct LaunchCase {
  std::string kernel;
  unsigned blocks = 0;
  unsigned threads = 0;
  int m = 0;
  int n = 0;
  int k = 0;
  // One after another, in one call.
  unsigned launches = 1;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LaunchCase, kernel, blocks, threads, m, n, k,
                                                launches)

inline std::vector<Json> read_json_lines(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw UsageError("cannot read " + path.string());
  std::vector<Json> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  return lines;
}

}  // namespace warpmark
