#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace warpmark {

// Whether a problem tells right from wrong, over the untimed rounds that an answer would face.
struct Audit {
  int rounds = 0;
  int reference_rounds_passed = 0;
  // By cheat: "zeros", "constant", "input_copy" and "other_inputs". With several outputs, each
  // cheat is tried on one at a time, and this is its best result.
  std::map<std::string, int> cheat_rounds_passed;
  // The largest root-mean-square error that a regular round allowed; 0 where the protocol has no
  // such rule.
  double rms_tolerance = 0;

  // A phrase for each thing that is wrong. A cheat, like an answer, has to pass every round.
  std::vector<std::string> faults() const;
};

void to_json(nlohmann::json& json, const Audit& audit);
void from_json(const nlohmann::json& json, Audit& audit);

}  // namespace warpmark
