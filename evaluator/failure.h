#pragma once

#include <functional>

#include "evaluator/protocol/job.h"
#include "reference/loaded_problem.h"
#include "sandbox/machine_fault.h"

namespace warpmark {

// What `work` throws, in a form that can cross to another process.
inline std::optional<JobFailure> failure_of(const std::function<void()>& work) {
  using enum JobFailure::Kind;
  try {
    work();
    return std::nullopt;
  } catch (const MachineFault& error) {
    return JobFailure{machine_fault, error.what()};
  } catch (const UsageError& error) {
    return JobFailure{usage_error, error.what()};
  } catch (const std::exception& error) {
    return JobFailure{own_error, exception_message(error)};
  }
}

}  // namespace warpmark
