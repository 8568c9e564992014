#pragma once

// Turns answers, extensions and problems into artifacts, through the cache. An answer is split in
// two: the host compiler takes one half and NVRTC the other, which is far faster than nvcc. nvcc is
// the fallback for what NVRTC cannot take. Each compiler runs confined.

#include "compiler/builder.h"
#include "compiler/plan/build_plan.h"
#include "compiler/toolchain/cache.h"
#include "compiler/toolchain/host_compiler.h"

namespace warpmark {

class Compiler final : public Builder {
 public:
  // `timeout_s` is for each half of each file.
  explicit Compiler(const std::filesystem::path& cache_folder, double timeout_s = 120);

  Built compile_answer(const std::string& source, const ProblemDescription& problem,
                       int compute_capability) const override;
  Built compile_extension(const Extension& extension, int compute_capability) const override;
  std::filesystem::path compile_problem(const ProblemFile& problem) const override;
  std::filesystem::path compile_check_kernels(int compute_capability) const override;
  std::optional<std::string> source_line(const std::filesystem::path& library,
                                         const std::vector<std::uintptr_t>& offsets,
                                         const std::string& file_name) const override;
  std::string remember_plan(const std::string& key,
                            const std::function<std::string()>& plan) const override;

  // A folder with the device image of a kernel that is known to be right. Throws UsageError if
  // NVRTC cannot target that GPU, which would otherwise look like every answer's fault.
  std::filesystem::path compile_trial_kernel(int compute_capability) const;

  std::string nvrtc_version() const;
  // Nothing without an nvcc that can be used for that GPU.
  std::optional<std::string> nvcc_version(int compute_capability) const;

 private:
  Built build(const BuildPlan& plan) const;
  Built build_with_nvrtc(const BuildPlan& plan) const;
  // Goes on to nvcc unless the failure in `folder` is the answer's own.
  Built after_failure(const BuildPlan& plan, const std::filesystem::path& folder) const;
  // `first_failure` is that of the attempt without it, if there was one.
  Built build_with_nvcc(const BuildPlan& plan, const std::string& reason,
                        const Verdict& first_failure = {}) const;
  std::filesystem::path compile_own_kernels(const std::string& source,
                                            int compute_capability) const;
  bool compiles_on_host(const std::string& source) const;
  std::vector<std::string> nvrtc_command(int compute_capability) const;

  Cache cache_;
  HostCompiler host_;
  double timeout_s_;
  // Processor time, so far.
  mutable double extensions_s_ = 0;
};

}  // namespace warpmark
