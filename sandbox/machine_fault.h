#pragma once

#include <stdexcept>

namespace warpmark {

// Something outside Warpmark has spoilt the work: a process was killed or could not run, or a file
// in the cache was damaged. The result says nothing about the answer, so the job is done again.
class MachineFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpmark
