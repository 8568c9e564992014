#pragma once

#include <string>

#include "core/settings/settings.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// "1.52x (estimate)"
std::string format_speedup(const Timing& timing);

// The status with the speedup, or with the start of the message.
std::string summarise_verdict(const Verdict& verdict);

// The status, the whole message, the times, how it was loaded, and any warnings, printed text and
// profile.
std::string format_verdict(const Verdict& verdict, const std::string& gpu_name,
                           const Settings& settings);

}  // namespace warpmark
