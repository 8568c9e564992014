#pragma once

#include "core/settings/device_info.h"
#include "core/verdict/kernel_resources.h"
#include "core/verdict/profile.h"

namespace warpmark {

// Completes a profile that has its calls and its roofline. Whatever follows from the GPU's limits
// and from what ptxas said of the answer's kernels is set here, and not taken from a runner: whose
// a kernel is, its spills, its occupancy, and every diagnosis.
void diagnose(Profile& profile, const ResourcesByKernel& own_kernels, const GpuSpec& gpu);

}  // namespace warpmark
