#pragma once

// Made-up runs of any size, with texts as long as real ones. No model wrote them and no device
// judged them.

#include "results/store/store.h"

namespace warpmark {

struct SyntheticSweep {
  std::string name = "synthetic";
  // model-a is the best and the dearest, and each later one a little less.
  int models = 3;
  // Of the built-in ones, as Catalog::select takes it.
  std::string problems = "1/1-8,2/1-8";
  int samples = 2;
  int turns = 2;
};

// The same arguments give the same rows.
std::vector<Run> store_synthetic_sweep(Store& store, const SyntheticSweep& sweep);

}  // namespace warpmark
