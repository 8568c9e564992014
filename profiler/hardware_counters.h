#pragma once

// A GPU's own counters, through CUPTI's range profiler.

#include <cuda.h>

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/verdict/profile.h"

namespace warpmark {

// Most drivers keep the counters for administrators.
class CountersRefused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// How often count_kernels() has to run the work on a chip such as "GH100". Needs no GPU.
std::size_t counting_passes(const std::string& chip);

// Runs `prepare` and then `work`, once for each pass, in `context`. `work` must launch the same
// `launches` kernels each time, and wait for them. Gives one profile for each launch, in order,
// with nothing but counters, memory_bytes, flops and instruction_mix. Throws CountersRefused.
std::vector<KernelProfile> count_kernels(CUcontext context, std::size_t launches,
                                         const std::function<void()>& prepare,
                                         const std::function<void()>& work);

}  // namespace warpmark
