#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace warpmark {

// The user's input is wrong. The message is one line that says how to mend it; the exit status
// is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

}  // namespace warpmark
