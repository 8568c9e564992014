#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "compiler/build_plan.h"
#include "compiler/cache.h"
#include "compiler/extension.h"
#include "compiler/host_compiler.h"
#include "compiler/toolchain.h"
#include "core/catalog.h"
#include "core/problem_description.h"
#include "core/verdict.h"

namespace warpmark {

// Turns answers, extensions and problems into folders of artifacts (see artifacts.h), through the
// cache. Each compiler runs confined, and none of the compiled code runs here.
class Compiler {
 public:
  // `timeout_s` is for each half of each file.
  explicit Compiler(const std::filesystem::path& cache_folder, double timeout_s = 120);

  // The folder, or a verdict of compile_error, timeout or unsupported.
  std::variant<std::filesystem::path, Verdict> compile_answer(const std::string& source,
                                                              const ProblemDescription& problem,
                                                              int compute_capability) const;

  // The same for a call of load_inline, which fails here where it would fail in PyTorch. The
  // folder's artifact::source is its cuda_sources. All of one compiler's calls share a time limit.
  std::variant<std::filesystem::path, Verdict> compile_extension(const Extension& extension,
                                                                 int compute_capability) const;

  // The problem's library. Throws UsageError, with file and line, if it does not compile.
  std::filesystem::path compile_problem(const ProblemFile& problem) const;

  // A folder with the device image of a kernel that is known to be right. Throws UsageError if
  // NVRTC cannot target that GPU, which would otherwise look like every answer's fault.
  std::filesystem::path compile_trial_kernel(int compute_capability) const;

  // The same for the judge's own kernels, in reference/check_kernels.cu.
  std::filesystem::path compile_check_kernels(int compute_capability) const;

  const Toolchain& toolchain() const { return toolchain_; }
  std::string nvrtc_version() const;
  // Nothing without an nvcc that can be used for that GPU.
  std::optional<std::string> nvcc_version(int compute_capability) const;

 private:
  std::variant<std::filesystem::path, Verdict> build(const BuildPlan& plan) const;
  std::variant<std::filesystem::path, Verdict> build_with_nvrtc(const BuildPlan& plan) const;
  // Goes on to nvcc unless the failure in `folder` is the answer's own.
  std::variant<std::filesystem::path, Verdict> after_failure(
      const BuildPlan& plan, const std::filesystem::path& folder) const;
  // `errors` are those of the attempt without it, if there was one.
  std::variant<std::filesystem::path, Verdict> build_with_nvcc(
      const BuildPlan& plan, const std::string& reason, const std::string& errors = "") const;
  std::filesystem::path compile_own_kernels(const std::string& source,
                                            int compute_capability) const;
  bool compiles_on_host(const std::string& source) const;
  std::vector<std::string> nvrtc_command(int compute_capability, bool is_chip_specific) const;

  Toolchain toolchain_;
  Cache cache_;
  HostCompiler host_;
  double timeout_s_;
  // Processor time, so far.
  mutable double extensions_s_ = 0;
};

}  // namespace warpmark
