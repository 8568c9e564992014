#pragma once

// Reads the logs of NVRTC, nvcc, clang and g++. One mistake can fill pages there, and a model has
// room for a few lines, so only the first few distinct errors are kept.

#include <string>
#include <string_view>
#include <vector>

#include "core/verdict/verdict.h"

namespace warpmark {

struct NamedSource {
  // As the log has it.
  std::string_view name;
  std::string_view text;
};

// Each as `FILE:LINE: error: ...`. Lines of `sources` are quoted as their author wrote them; other
// files lose their folders, which mean nothing to a model.
std::vector<Finding> read_errors(std::string_view log, const std::vector<NamedSource>& sources);

// `file` is empty where there is no place.
Finding compile_error_at(std::string_view file, std::int64_t line, std::string_view text);

// A compile_error whose message lists the errors.
Verdict compile_failure(std::vector<Finding> errors);

}  // namespace warpmark
