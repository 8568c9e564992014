#pragma once

#include <string>

#include "core/problem/catalog.h"

namespace warpmark {

// A problem whose source came from a client. Wherever it is judged, its code is confined like an
// answer's, and whatever goes wrong beside that code is a UsageError. `id` and `file_name` are only
// for messages and for finding a Python problem's twin; either may be empty. Throws UsageError for
// a source that is empty or too large.
ProblemFile sent_problem(const std::string& source, Language language, const std::string& id = "",
                         const std::string& file_name = "");

bool is_sent(const ProblemFile& problem);

// Emulating any answer may take the first of these, in which an endless kernel uses up its
// instruction budget even on a slow core. On top, it gets up to the second times its timeout.
constexpr double min_emulation_s = 120;
constexpr double max_emulation_timeouts = 100;

// The time that one judge of a sent problem has, on a WorkClock. Waiting for the GPU counts towards
// none of it.
struct SentProblemLimits {
  // While no answer runs.
  double own_s = 0;
  // These two are far beyond the limits at which an honest judge ends an answer.
  double runners_s = 0;
  double compiling_s = 1500;

  static SentProblemLimits for_timeout(double timeout_s) {
    return {.own_s = 120 + 2 * timeout_s,
            .runners_s =
                300 + 20 * timeout_s + 2 * (min_emulation_s + max_emulation_timeouts * timeout_s)};
  }
};

}  // namespace warpmark
