#pragma once

#include <cstdio>
#include <string>

#include "core/support/text.h"

namespace warpmark {

// One line on standard error, written at once so that threads do not mix theirs.
inline void warn(const std::string& message) {
  std::fputs(("warpmark: " + printable(message) + "\n").c_str(), stderr);
}

}  // namespace warpmark
