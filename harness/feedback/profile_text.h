#pragma once

#include <string>
#include <vector>

#include "core/verdict/profile.h"

namespace warpmark {

// The diagnosis, the roofline and the notes.
std::string format_profile_summary(const Profile& profile);

// The lines of each kernel, then of each operator, then one for those that were omitted.
std::vector<std::string> format_call_entries(const CallProfile& call);

// The summary, and then the answer's and the reference's kernels and operators.
std::string format_profile(const Profile& profile);

}  // namespace warpmark
