#pragma once

// Whoever builds for a judge. As a rule that is the Compiler, in the judge's own process. The judge
// of a problem that a client sent is confined, and can neither start a compiler nor reach the
// shared cache, so its builder passes each call to a supervisor.
//
// What is built is a folder of artifacts (see artifacts.h). None of the compiled code runs here.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/plan/extension.h"
#include "compiler/toolchain/toolchain.h"
#include "core/problem/catalog.h"
#include "core/problem/problem_description.h"
#include "core/support/source_limit.h"
#include "core/verdict/verdict.h"

namespace warpmark {

// The folder, or a verdict of compile_error, timeout or unsupported.
using Built = std::variant<std::filesystem::path, Verdict>;

// A compile_error for a source beyond the limit. `what` is "answer" or "extension".
inline std::optional<Verdict> refuse_if_too_large(std::string_view what, std::size_t size_bytes) {
  if (size_bytes <= max_source_bytes) return std::nullopt;
  return Verdict{Status::compile_error, over_source_limit(what)};
}

class Builder {
 public:
  virtual ~Builder() = default;

  virtual Built compile_answer(const std::string& source, const ProblemDescription& problem,
                               int compute_capability) const = 0;

  // For a call of load_inline, which fails here where it would fail in PyTorch. The folder's
  // artifact::source is its cuda_sources. All of one builder's calls share a time limit.
  virtual Built compile_extension(const Extension& extension, int compute_capability) const = 0;

  // The problem's library. Throws UsageError, with file and line, if it does not compile.
  virtual std::filesystem::path compile_problem(const ProblemFile& problem) const = 0;

  // A folder with the device image of the judge's own kernels, from reference/check_kernels.cu.
  virtual std::filesystem::path compile_check_kernels(int compute_capability) const = 0;

  // "gate.cpp:12" for the first of the addresses in a compiled library whose code comes from
  // `file_name`. Nothing if none does, or if the toolchain has no addr2line.
  virtual std::optional<std::string> source_line(const std::filesystem::path& library,
                                                 const std::vector<std::uintptr_t>& offsets,
                                                 const std::string& file_name) const = 0;

  // What `plan` gives for a Python problem. That is slow, so it is kept under `key`.
  virtual std::string remember_plan(const std::string& key,
                                    const std::function<std::string()>& plan) const = 0;

  const Toolchain& toolchain() const { return toolchain_; }

 private:
  Toolchain toolchain_ = Toolchain::installed();
};

}  // namespace warpmark
