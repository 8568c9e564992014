#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

struct NamedSource {
  // As the log has it.
  std::string_view name;
  std::string_view text;
};

// Boils the logs of NVRTC, clang and g++ down to their first few errors, as `FILE:LINE: error:
// ...`. Lines of `sources` are quoted as their author wrote them; other files lose their folders,
// which mean nothing to a model.
std::string summarise_errors(std::string_view log, const std::vector<NamedSource>& sources);
std::string summarise_errors(std::string_view log, std::string_view file_name,
                             std::string_view source);

}  // namespace warpmark
