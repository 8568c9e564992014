#pragma once

// Data files as Python's json and yaml modules write them. The readers throw UsageError, naming the
// file.

#include <filesystem>

#include "core/json.h"

namespace warpmark {

// NaN and Infinity, which are not JSON, become null.
Json read_python_json(const std::filesystem::path& path,
                      const Json::parser_callback_t& on_event = nullptr);

// A YAML mapping of scalars and of lists of scalars, as an object. What is nested deeper is
// skipped.
Json read_flat_yaml(const std::filesystem::path& path);

// Of an object whose values are scalars or lists of them.
std::string to_flat_yaml(const Json& object);

}  // namespace warpmark
