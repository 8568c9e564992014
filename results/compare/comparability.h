#pragma once

// What must agree before two runs' scores say anything about their models.

#include <string>
#include <vector>

#include "results/score/score.h"

namespace warpmark {

struct Condition {
  // "device", "timing source", "size", "precision", "protocol", "revision of strict", "baseline" or
  // "problem set".
  std::string name;
  // As a reader sees it. Empty for the timing source of a GPU's run that has timed nothing, and for
  // the revision where there is none.
  std::string value;

  bool operator==(const Condition&) const = default;
};

// The same names in the same order for every run.
std::vector<Condition> conditions_of(const RunScore& run);

// A phrase such as "precision fp16, not fp32" for each that differs. Empty agrees with any.
std::vector<std::string> differences_from(const std::vector<Condition>& usual,
                                          const std::vector<Condition>& other);

}  // namespace warpmark
