#pragma once

// Runs a compiler, and tells whether the way in which it ended says anything about the source.

#include "sandbox/processes/process.h"

namespace warpmark {

// As run_confined. Throws MachineFault if any of its processes is killed, or if a file that was in
// `folder` changes meanwhile.
CommandResult run_compiler(const std::vector<std::string>& arguments,
                           const std::filesystem::path& folder, const Confinement& confinement,
                           double timeout_s);

// A driver such as g++ or nvcc says so, and exits as it does for a bad source. A source can print
// the same words, so they only keep a result out of the cache.
bool lost_a_subprocess(const CommandResult& result);

// An exit status of 1 is a compiler's opinion of the source. Anything else may not happen again.
bool is_repeatable(const CommandResult& result);

// For what no source can cause: a subprocess that was killed, or a library that is missing.
void throw_if_machine_failed(const CommandResult& result);

}  // namespace warpmark
