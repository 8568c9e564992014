#pragma once

#include <string_view>

#include "core/verdict/kernel_resources.h"

namespace warpmark {

// `log` is that of `ptxas --verbose`, and `ptx` what it compiled, which has the launch bounds.
ResourcesByKernel read_ptxas_report(std::string_view log, std::string_view ptx);

}  // namespace warpmark
