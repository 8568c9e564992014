#pragma once

// The strict tolerance of a round comes from four runs of the reference, each compared with
// float64. Under one seed, every answer to a problem has the same rounds. So the first verdict that
// gets through them all leaves what those runs showed in the cache, and later ones skip the runs.
// The expected values themselves are gigabytes, and are always worked out again.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "compiler/toolchain/cache.h"
#include "core/problem/problem_description.h"
#include "core/verdict/verdict.h"
#include "reference/strict_rule.h"

namespace warpmark {

struct ReferenceErrors {
  std::vector<TensorDescription> outputs;
  std::int64_t flops = 0;
  Arithmetic arithmetic;
  // For each output, the worst of the runs, with the floor that it was measured at.
  std::vector<Tolerance> worst;
  // Of the run that was not nudged.
  Accuracy own;
};

// Those of one problem's rounds, by a name that the oracle gives each.
class KnownErrors {
 public:
  // `key` must cover all that decides the rounds, the seed included. A damaged entry is dropped.
  KnownErrors(std::filesystem::path cache_folder, std::string key);

  // By an earlier verdict.
  bool were_stored() const { return were_stored_; }
  // Null if that round is not known.
  const ReferenceErrors* find(const std::string& round) const;
  void add(const std::string& round, const ReferenceErrors& errors) { rounds_[round] = errors; }

  // Does nothing if the cache has the entry, or cannot take it.
  void store() const;

 private:
  Cache cache_;
  std::string key_;
  bool were_stored_ = false;
  std::map<std::string, ReferenceErrors> rounds_;
};

}  // namespace warpmark
