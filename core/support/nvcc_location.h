#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpmark {

// The programs that may be nvcc, best first. $WARPMARK_NVCC is `off`, or paths joined by colons;
// without it they are those under $CUDA_HOME and $CUDA_PATH, on $PATH and in the usual places.
std::vector<std::filesystem::path> nvcc_candidates();

// NAME=VALUE, which gives the same candidates to a process that has no other environment.
std::string nvcc_environment();

}  // namespace warpmark
