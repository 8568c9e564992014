#pragma once

#include <filesystem>
#include <string>
#include <variant>

#include "compiler/nvcc/nvcc.h"
#include "compiler/nvcc/nvcc_source.h"
#include "compiler/plan/build_plan.h"
#include "compiler/toolchain/cache.h"
#include "compiler/toolchain/host_compiler.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// One answer or extension, compiled whole by nvcc into the usual artifacts.
class NvccBuild {
 public:
  // `timeout_s` is for each run of nvcc, of which there are two at most.
  NvccBuild(const Nvcc& nvcc, const HostCompiler& host, const Toolchain& toolchain,
            const BuildPlan& plan, double timeout_s)
      : nvcc_(nvcc), host_(host), toolchain_(toolchain), plan_(plan), timeout_s_(timeout_s) {}

  // The folder, whose manifest has `reason`, or a verdict of compile_error, timeout or unsupported.
  std::variant<std::filesystem::path, Verdict> run(const Cache& cache,
                                                   const std::string& reason) const;

 private:
  std::vector<std::string> arguments() const;
  CommandResult compile(const std::filesystem::path& folder) const;
  // Takes the device image from what nvcc left, and makes the host library.
  CommandResult link(const std::filesystem::path& folder, const std::string& report,
                     const std::string& reason) const;
  Verdict verdict_on(const std::string& log) const;

  const Nvcc& nvcc_;
  const HostCompiler& host_;
  const Toolchain& toolchain_;
  const BuildPlan& plan_;
  double timeout_s_;
};

}  // namespace warpmark
