#pragma once

// How many answers a KernelBench protocol passes that `strict` refuses.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "results/records/attempt.h"
#include "results/records/run.h"

namespace warpmark {

struct JudgedRun {
  RunSpec spec;
  std::vector<Outcome> outcomes;
};

struct ProtocolGap {
  std::string lenient_run;
  Protocol lenient_protocol = Protocol::kernelbench;
  std::string strict_run;
  // Distinct answers on which both runs came to a verdict.
  std::int64_t answers = 0;
  std::int64_t pass_lenient = 0;
  std::int64_t pass_lenient_only = 0;
  std::int64_t pass_strict_only = 0;
};

// One for each strict run and other run that share answers, at one size and precision. The runs
// come from one database.
std::vector<ProtocolGap> find_protocol_gaps(const std::vector<JudgedRun>& runs);

std::string format_protocol_gap(const ProtocolGap& gap);

void to_json(nlohmann::json& json, const ProtocolGap& gap);
void from_json(const nlohmann::json& json, ProtocolGap& gap);

}  // namespace warpmark
