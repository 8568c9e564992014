#pragma once

#include <pybind11/pybind11.h>

#include <string>

namespace at {
class Tensor;
}

namespace warpmark {

namespace py = pybind11;

// For the life of the process, with PyTorch imported and no thread started. It ignores the
// environment and the user's site folder.
void start_interpreter();

// A module of the package in python/warpmark_host.
py::module_ host_module(const std::string& name);

py::object to_python(const at::Tensor& tensor);
bool is_tensor(py::handle object);
// Throws py::type_error unless is_tensor.
at::Tensor to_tensor(py::handle object);

}  // namespace warpmark
