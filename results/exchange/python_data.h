#pragma once

// Data files as Python's json and yaml modules write them. The readers throw UsageError, naming the
// file.

#include <filesystem>
#include <functional>

#include "core/support/json.h"

namespace warpmark {

// JSON in which NaN and Infinity may stand, which become null. A run's results can be hundreds of
// megabytes, so a reader can keep the text alone, and parse one part of it at a time.
class PythonJson {
 public:
  // Is also told how many bytes have been read.
  using Listener = std::function<void(int depth, Json::parse_event_t, Json&, std::size_t offset)>;

  PythonJson() = default;
  explicit PythonJson(const std::filesystem::path& path);

  Json parse(const Listener& on_event = nullptr) const;
  // An object that `parse` has found between these offsets.
  Json part(std::size_t begin, std::size_t end) const;

 private:
  std::filesystem::path path_;
  std::string text_;
};

inline Json read_python_json(const std::filesystem::path& path) { return PythonJson(path).parse(); }

// A YAML mapping of scalars and of lists of scalars, as an object. What is nested deeper is
// skipped.
Json read_flat_yaml(const std::filesystem::path& path);

// Of an object whose values are scalars or lists of them.
std::string to_flat_yaml(const Json& object);

}  // namespace warpmark
