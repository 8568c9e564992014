#pragma once

// Comes after CUDA's headers in the device half, and stands in for the host headers that kernels
// lean on under nvcc and that NVRTC cannot read.

#undef int64_t
#undef uint64_t
#undef intptr_t
#undef uintptr_t

// From cuda.h. An `#if` on it must take the same branch in both halves.
#ifndef CUDA_VERSION
#define CUDA_VERSION (1000 * __CUDACC_VER_MAJOR__ + 10 * __CUDACC_VER_MINOR__)
#endif

#include "warpmark/answer/device_rare.cuh"
#include "warpmark/answer/device_std.cuh"
#include "warpmark/answer/device_torch.cuh"

namespace cooperative_groups {}
namespace cub {}
namespace nvcuda::wmma {}
