#include "evaluator/answer/load_error.h"

#include <fmt/format.h>

#include "core/support/text.h"

namespace warpmark {

std::string describe_load_error(std::string_view error, const std::string& path) {
  constexpr std::string_view undefined = "undefined symbol: ";
  const std::string reason = replace_all(error, path + ": ", "");
  if (!reason.starts_with(undefined)) return "cannot be loaded: " + reason;
  // ", version V" may follow.
  const std::string symbol = split(reason.substr(undefined.size()), ',').front();
  return fmt::format("uses {}, which is declared but defined nowhere", demangle(symbol));
}

}  // namespace warpmark
