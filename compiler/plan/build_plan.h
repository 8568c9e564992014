#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/errors/diagnostics.h"
#include "compiler/source/outline.h"
#include "compiler/toolchain/artifacts.h"
#include "compiler/toolchain/host_compiler.h"

namespace warpmark {

// What compile errors call an extension's sources: load_inline's own names for them.
constexpr const char* cpp_sources_name = "cpp_sources";
constexpr const char* cuda_sources_name = "cuda_sources";

// An extension's cpp_sources, which know nothing of CUDA.
struct CppUnit {
  // As its author wrote it, to quote from.
  std::string source;
  // What is compiled: that with its line numbers, and then its bindings.
  HostUnit unit;
  // Whether it means the same in front of the host half, which saves starting a compiler.
  bool may_share_unit = false;
};

// What a C++ answer or an extension asks of the compilers.
struct BuildPlan {
  // As its author wrote it.
  std::string cuda_source;
  // What compile errors call it.
  std::string cuda_name = artifact::source;
  // `#define` and `#undef` lines for both halves, which come after the implicit headers.
  std::string macros;
  // Host code that follows the source, with its own line numbers.
  std::string entry_point;
  // The macros, the host half and the entry point.
  HostUnit host;
  std::optional<CppUnit> cpp;
  // Spelled as both NVRTC and nvcc take them. None holds any text of the answer's.
  std::vector<std::string> device_options;
  int compute_capability = 0;
  // nvcc's --extended-lambda, which PyTorch does not give unasked.
  bool has_device_lambdas = true;
};

// "90a" for compute capability 9.0. From Hopper on, only the chip's own target has all of its
// instructions, such as wgmma.
inline std::string chip_target(int compute_capability) {
  return std::to_string(compute_capability) + (compute_capability >= 90 ? "a" : "");
}

// The author's own files, under the names that compile errors give them.
std::vector<NamedSource> sources_of(const BuildPlan& plan);

// Of all that decides the artifacts and the errors, apart from the device's compiler.
std::string fingerprint_of(const BuildPlan& plan, const HostCompiler& host);

// Writes artifact::host_library in `folder`.
CommandResult build_host_library(const HostCompiler& host, const BuildPlan& plan,
                                 const std::filesystem::path& folder, double timeout_s);

// What importing an extension's library in `folder` would complain of, as a compiler's log.
std::string find_link_errors(const BuildPlan& plan, const std::filesystem::path& folder);

std::vector<Finding> read_errors(const BuildPlan& plan, std::string_view log);

// The cheapest that serves the source, leaving pybind11 aside.
Prelude prelude_for(const Outline& outline);

// `source` under a name of its own in compilers' messages.
std::string numbered_as(std::string_view file_name, std::string_view source);

}  // namespace warpmark
