#pragma once

#include <string>
#include <vector>

#include "python/interpreter.h"
#include "warpmark/answer/binding_table.h"

namespace warpmark {

struct BoundParameter {
  // Empty if it can only be given by position.
  std::string name;
  bool may_convert = true;
  // Null without one.
  py::object default_value;
};

// One m.def of an extension.
struct Overload {
  const binding::Signature* signature;
  void* callable;
  // Its C++ exceptions are translated by PyTorch's rules, and not by pybind11's.
  bool has_pytorch_errors;
  // Empty, or one for each of the signature's.
  std::vector<BoundParameter> parameters;
};

// Calls the overload that pybind11 would choose, or raises TypeError.
py::object bound_function(const std::string& name, std::vector<Overload> overloads);

}  // namespace warpmark
