#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/settings/settings.h"

namespace warpmark {

// What bench/estimate wrote: the estimate's `constants` and `spreads`, and its errors on the times
// and the `speedups` that were held out.
const nlohmann::json& estimate_fit();

// Of speedups at the full size, as a factor above 1.
double median_estimate_error();

// What an estimated speedup is worth under these settings, to stand beside each one.
std::string describe_estimate_error(const Settings& settings);

}  // namespace warpmark
