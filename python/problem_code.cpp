#include "python/problem_code.h"

#include <fmt/format.h>

#include "core/support/errors.h"
#include "core/support/text.h"

namespace warpmark {

void run_problem_code(const ProblemFile& file, const std::function<void()>& action) {
  try {
    action();
  } catch (const py::error_already_set& error) {
    TORCH_CHECK_WITH(OutOfMemoryError,
                     !error.matches(py::module_::import("torch").attr("OutOfMemoryError")),
                     py::str(error.value()).cast<std::string>());
    const py::object trace = error.trace() ? error.trace() : py::none();
    const auto explanation =
        host_module("problem_errors")
            .attr("explain")(error.value(), trace, file.path.filename().string())
            .cast<std::string>();
    throw UsageError(
        fmt::format("problem {} fails{}", file.id, truncate_text(first_line(explanation), 600)));
  }
}

py::list to_python_list(const Tensors& tensors) {
  py::list list;
  for (const at::Tensor& tensor : tensors) list.append(to_python(tensor));
  return list;
}

py::dict to_python_dict(const Weights::Map& tensors) {
  py::dict dict;
  for (const auto& [key, tensor] : tensors) dict[py::str(key)] = to_python(tensor);
  return dict;
}

Weights::Map to_tensor_map(const py::dict& tensors) {
  Weights::Map map;
  for (const auto& [key, tensor] : tensors) map[key.cast<std::string>()] = to_tensor(tensor);
  return map;
}

Tensors to_tensors(py::handle list) {
  Tensors tensors;
  for (const py::handle tensor : list) {
    tensors.push_back(to_tensor(tensor));
  }
  return tensors;
}

}  // namespace warpmark
