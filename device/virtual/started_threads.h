#pragma once

// LibTorch's dispatcher modes belong to one thread. A thread that an answer starts would miss the
// virtual device's, and its first operator would end the process.

#include <c10/core/DispatchKey.h>

namespace warpmark {

// Turns `key` on in this thread, and in those that it starts from now on, and so on.
void include_key_in_started_threads(c10::DispatchKey key);

// Whether this thread has its key from the one that started it.
bool has_inherited_key();

}  // namespace warpmark
