#include "core/problem/audit.h"

#include <fmt/format.h>

#include "core/support/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(Audit, rounds, reference_rounds_passed, cheat_rounds_passed, rms_tolerance)

std::vector<std::string> Audit::faults() const {
  std::vector<std::string> found;
  if (reference_rounds_passed < rounds) {
    found.push_back(fmt::format("the reference fails {} of {} rounds",
                                rounds - reference_rounds_passed, rounds));
  }
  for (const auto& [cheat, passed] : cheat_rounds_passed) {
    if (passed == rounds) found.push_back(cheat + " passes");
  }
  return found;
}

}  // namespace warpmark
