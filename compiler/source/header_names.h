#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "compiler/source/outline.h"
#include "compiler/toolchain/toolchain.h"

namespace warpmark {

struct HeaderNames {
  using Names = std::set<std::string, std::less<>>;

  bool exists = false;
  // Macros, namespaces, and what is declared in them. May hold a few more.
  Names declared;
  // Every identifier, so members too.
  Names mentioned;
};

// The headers of LibTorch's that torch_cuda.h replaces.
constexpr std::array<std::string_view, 9> headers_with_stand_ins{
    "ATen/cuda/CUDAContext.h",  "ATen/cuda/CUDAContextLight.h",   "ATen/cuda/CUDAEvent.h",
    "ATen/cuda/Exceptions.h",   "ATen/cuda/detail/KernelUtils.h", "c10/cuda/CUDAException.h",
    "c10/cuda/CUDAFunctions.h", "c10/cuda/CUDAGuard.h",           "c10/cuda/CUDAStream.h"};
bool has_stand_in(std::string_view header);

// A header of LibTorch's or CUDA's that only nvcc reads as it is, such as ATen/cuda/Atomic.cuh.
bool is_header_for_nvcc(std::string_view header);

// That part of cuRAND is all in its headers.
bool uses_curand_on_device(const Outline& outline);

// Reads one of their headers, and those for nvcc that it includes.
HeaderNames read_header_names(std::string_view header, const Toolchain& toolchain);

}  // namespace warpmark
