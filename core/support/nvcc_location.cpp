#include "core/support/nvcc_location.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/support/text.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr const char* variable_name = "WARPMARK_NVCC";
constexpr const char* off = "off";

std::vector<std::string> paths_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::vector<std::string> paths = split(value == nullptr ? "" : value, ':');
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> usual_places() {
  std::vector<std::string> places;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const std::string& root : paths_in(variable)) places.push_back(root + "/bin/nvcc");
  }
  for (const std::string& folder : paths_in("PATH")) {
    // The current folder may hold anything, such as downloaded answers.
    if (folder.starts_with('/')) places.push_back(folder + "/nvcc");
  }
  places.insert(places.end(), {"/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"});
  return places;
}

}  // namespace

std::vector<fs::path> nvcc_candidates() {
  std::vector<std::string> places = paths_in(variable_name);
  if (places.empty()) places = usual_places();
  std::vector<fs::path> candidates;
  for (const std::string& place : places) {
    // nvcc finds the rest of its toolkit from the path that it is called by.
    std::error_code error;
    const fs::path program = fs::canonical(place, error);
    if (place != off && fs::is_regular_file(program, error) && access(program.c_str(), X_OK) == 0 &&
        std::ranges::find(candidates, program) == candidates.end()) {
      candidates.push_back(program);
    }
  }
  return candidates;
}

std::string nvcc_environment() {
  const std::vector<fs::path> candidates = nvcc_candidates();
  std::vector<std::string> paths(candidates.begin(), candidates.end());
  if (paths.empty()) paths.emplace_back(off);
  return fmt::format("{}={}", variable_name, fmt::join(paths, ":"));
}

}  // namespace warpmark
