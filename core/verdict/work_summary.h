#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

namespace warpmark {

// What one call of an answer did on the virtual device, beside what its problem asks. Set against
// that of another size, it shows whether the answer works there as it did where it was checked.
struct WorkSummary {
  // By their mangled names.
  std::set<std::string> kernels;
  // The units below float32 that its kernels and library calls compute on.
  std::set<std::string> reduced_arithmetic;
  // The bytes that it moved, over those of the inputs, weights and outputs.
  double share_of_bytes = 0;
  // Its FLOPs over those of the reference's products, or 1 if that has none.
  double share_of_flops = 0;
  // Like `share_of_bytes`, but a byte counts each time that it is read or written.
  double share_of_accesses = 0;
  // By kernel, where it can be told: how much of its own tensors its launches reach between them.
  std::map<std::string, double> coverage;
};

void to_json(nlohmann::json& json, const WorkSummary& work);
void from_json(const nlohmann::json& json, WorkSummary& work);

}  // namespace warpmark
