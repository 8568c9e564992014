#pragma once

#include "python/interpreter.h"

namespace warpmark {

class AnswerRuntime;

// What Triton's stand-in driver needs of the virtual device: see Device in
// warpmark_host/triton_driver.py. Its launches pass the runtime, as those of CUDA C++ do, so they
// are checked, counted and skipped alike.
py::object triton_device_for(AnswerRuntime& runtime);

}  // namespace warpmark
