#pragma once

// Finds where in a problem's code something went wrong.

#include <functional>
#include <vector>

namespace warpmark {

// Return addresses, the innermost first.
using CallStack = std::vector<void*>;

CallStack current_stack();

// Keeps the stack of this thread's latest `throw` while it lives.
class ThrowRecorder {
 public:
  ThrowRecorder();
  ~ThrowRecorder();
  ThrowRecorder(const ThrowRecorder&) = delete;
  ThrowRecorder& operator=(const ThrowRecorder&) = delete;

  const CallStack& stack() const { return stack_; }

 private:
  CallStack stack_;
  CallStack* outer_;
};

// Finds the first operator in `action` that gives NaN, or else the last that makes infinity of
// finite values. The last call of `on_candidate`, if there is any, is from that operator.
void find_non_finite_operator(const std::function<void()>& action,
                              const std::function<void()>& on_candidate);

}  // namespace warpmark
