#pragma once

#include <filesystem>
#include <string>

#include "python/interpreter.h"

namespace warpmark {

// Loads the folder of a compiled extension: its device image, if it has one, into the current
// AnswerRuntime, and then its library. Returns the module, or None if it is not to be one and only
// registers operators. Loading a folder again shares its state, as importing again does.
//
// Raises ImportError for an undefined symbol or a missing module. If the device refuses the image,
// it raises RuntimeError, and the runtime's first_error() has the cause.
py::object load_extension(const std::filesystem::path& folder, const std::string& name,
                          bool is_python_module = true);

}  // namespace warpmark
