#pragma once

#include <memory>

#include "harness/judging/executor.h"

namespace warpmark {

// Where replies are only generated, the executor's own device does not matter.
enum class ExecutorUse { judging, describing };

// This machine, unless the options name a server. That is asked for its device, which then replaces
// the one in `options`.
std::unique_ptr<Executor> open_executor(SharedOptions& options,
                                        ExecutorUse use = ExecutorUse::judging);

}  // namespace warpmark
