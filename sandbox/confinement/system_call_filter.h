#pragma once

#include "sandbox/confinement/confinement.h"

namespace warpmark {

bool has_seccomp();

// A list of what is refused rather than of what is allowed, because NVIDIA documents no list of
// the calls that its driver makes. A refused call fails with an error number.
void filter_system_calls(const Confinement& confinement);

}  // namespace warpmark
