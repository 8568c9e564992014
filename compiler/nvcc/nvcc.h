#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/toolchain/cache.h"
#include "compiler/toolchain/toolchain.h"
#include "sandbox/processes/process.h"

namespace warpmark {

// An installed nvcc, with a host compiler that it accepts.
class Nvcc {
 public:
  // The first of nvcc_candidates() that compiles a trial for this GPU, and whose CUDA has the major
  // version of ours, so that the runtime's structures agree. The cache remembers each trial.
  static std::optional<Nvcc> find(const Toolchain& toolchain, const Cache& cache,
                                  int compute_capability);

  // "13.0.88, with g++"
  std::string description() const;
  const std::string& fingerprint() const { return fingerprint_; }

  // Runs it confined, in `folder`.
  CommandResult run(const std::vector<std::string>& arguments, const std::filesystem::path& folder,
                    double timeout_s) const;

 private:
  Nvcc(const Toolchain& toolchain, std::filesystem::path program,
       std::filesystem::path host_compiler);
  bool passes_trial(const Toolchain& toolchain, const Cache& cache, int compute_capability);

  std::filesystem::path program_;
  std::filesystem::path host_compiler_;
  Confinement confinement_;
  std::string fingerprint_;
  std::string version_;
};

// Whether nvcc's failure is its opinion of the source, and no crash of one of its steps.
bool is_opinion_of_nvcc(const CommandResult& result);

}  // namespace warpmark
