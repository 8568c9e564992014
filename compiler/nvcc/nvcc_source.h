#pragma once

#include <filesystem>
#include <string>

#include "compiler/plan/build_plan.h"
#include "compiler/toolchain/toolchain.h"

namespace warpmark {

// How much of LibTorch nvcc reads, which decides most of its time.
enum class NvccHeaders { named_operators, all_operators, all_of_libtorch, pybind11 };

// The least that the tokens allow. An error may still show that the first is too little.
NvccHeaders least_headers_for(const BuildPlan& plan);

// The file for nvcc: those headers, the source line for line without the headers that they replace
// or that it does not use, and the entry point.
std::string nvcc_source(const BuildPlan& plan, NvccHeaders headers, const Toolchain& toolchain);

// Fills a folder for the front of the include path, so that LibTorch's own headers meet our
// stand-ins too.
void write_replaced_headers(const std::filesystem::path& folder);

}  // namespace warpmark
