#pragma once

// What both the planning and the judging of a Python problem need to call its code.

#include <functional>

#include "core/problem/catalog.h"
#include "python/interpreter.h"
#include "warpmark/weights.h"

namespace warpmark {

// Turns a Python exception into a UsageError that names the file and the line. Running out of GPU
// memory becomes LibTorch's exception for it.
void run_problem_code(const ProblemFile& file, const std::function<void()>& action);

py::list to_python_list(const Tensors& tensors);
py::dict to_python_dict(const Weights::Map& tensors);
Weights::Map to_tensor_map(const py::dict& tensors);
// The tensors in what forward has returned.
Tensors to_tensors(py::handle list);

}  // namespace warpmark
