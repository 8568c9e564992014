#pragma once

// Whether an answer needs nvcc. That takes a hundred times as long as our own route, so an ordinary
// mistake must never look as if it did.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/source/outline.h"
#include "compiler/toolchain/toolchain.h"

namespace warpmark {

struct NvccNeed {
  // "Thrust", "std::is_enum in device code"
  std::string reason;
  // False for a part of LibTorch that our stand-ins replace under nvcc too.
  bool would_nvcc_help = true;
};

// What the tokens show that only nvcc can compile, such as "Thrust". An #include shows nothing.
std::optional<std::string> construct_for_nvcc(const Outline& outline, bool has_device_lambdas);

// An attempt with the splitter, NVRTC and the host compiler.
struct FailedBuild {
  const Outline& outline;
  // Each is empty if that half compiled.
  std::string_view host_log;
  std::string_view device_log;
  // Whether the host compiler, which has the real headers, accepts this text after the prelude.
  std::function<bool(const std::string&)> compiles_on_host;
};

// Nothing if nvcc would refuse the answer too. Only the first error of each half counts, since
// later ones may follow from it.
std::optional<NvccNeed> explain_failure(const FailedBuild& build, const Toolchain& toolchain);

}  // namespace warpmark
