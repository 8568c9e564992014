#pragma once

#include "emulator/memory/address_map.h"
#include "emulator/sampling/sampled_kernel.h"

namespace warpmark::emulator {

// See Module::sample.
SampleReport sample_launch(const SampledKernel& kernel, const Launch& launch,
                           const AddressMap& memory, U64 instruction_budget);

}  // namespace warpmark::emulator
