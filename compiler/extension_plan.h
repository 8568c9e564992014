#pragma once

#include <variant>

#include "compiler/build_plan.h"
#include "compiler/extension.h"
#include "compiler/toolchain.h"
#include "core/verdict.h"

namespace warpmark {

// A verdict instead, for a mistake that shows without compiling.
std::variant<BuildPlan, Verdict> plan_extension(const Extension& extension, int compute_capability,
                                                const Toolchain& toolchain);

}  // namespace warpmark
