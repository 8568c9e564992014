#pragma once

#include <variant>

#include "compiler/plan/build_plan.h"
#include "compiler/plan/extension.h"
#include "compiler/toolchain/toolchain.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// A verdict instead, for a mistake that shows without compiling.
std::variant<BuildPlan, Verdict> plan_extension(const Extension& extension, int compute_capability,
                                                const Toolchain& toolchain);

}  // namespace warpmark
