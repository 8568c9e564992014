#pragma once

// Tells a name that does not exist, or not there, from one that we have kept from a compiler.

#include "compiler/errors/first_error.h"
#include "compiler/nvcc/nvcc_need.h"

namespace warpmark {

// Nothing unless the error, which is in the source, is about a name that nvcc would know.
// `edited` is the outline of the host half.
std::optional<NvccNeed> explain_missing_host_name(const FailedBuild& build, const Outline& edited,
                                                  const FirstError& error,
                                                  const Toolchain& toolchain);
std::optional<NvccNeed> explain_missing_device_name(const FailedBuild& build,
                                                    const FirstError& error,
                                                    const Toolchain& toolchain);

}  // namespace warpmark
