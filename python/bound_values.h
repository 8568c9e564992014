#pragma once

// Converts between Python's values and those of an extension's functions, as pybind11 would.

#include <memory>
#include <string>
#include <vector>

#include "python/interpreter.h"
#include "warpmark/answer/binding_table.h"

namespace warpmark {

// Owns the C++ values of one call, and whatever they point into.
class BoundValues {
 public:
  // Null if `object` cannot be a `type`. Without `may_convert`, an int is no float, for example.
  void* load(const binding::Type& type, py::handle object, bool may_convert);

 private:
  std::vector<std::shared_ptr<void>> owned_;
};

py::object to_python(const binding::Type& type, const void* value);

// As in a Python annotation: "list[int]".
std::string name_of(const binding::Type& type);

}  // namespace warpmark
