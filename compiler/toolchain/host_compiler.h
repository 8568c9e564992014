#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/toolchain/cache.h"
#include "compiler/toolchain/toolchain.h"
#include "sandbox/processes/process.h"

namespace warpmark {

// What is precompiled. The slim header loads several times faster and serves most files.
enum class Prelude { slim, all_of_libtorch, pybind11 };

// One translation unit.
struct HostUnit {
  std::string text;
  Prelude prelude = Prelude::slim;
};

class HostCompiler {
 public:
  HostCompiler(Toolchain toolchain, Cache cache)
      : toolchain_(std::move(toolchain)), cache_(std::move(cache)) {}

  // Builds the precompiled header if the cache lacks it. Throws if the toolchain cannot.
  std::filesystem::path precompile(Prelude prelude) const;

  // Writes artifact::host_library in `folder`. LibTorch's symbols and ours stay undefined, and
  // bind to those of the process that loads it. It has line tables, to place a fault with.
  // `objects` are in `folder`.
  CommandResult build_library(const HostUnit& unit, const std::filesystem::path& folder,
                              double timeout_s, const std::vector<std::string>& objects = {}) const;
  // Writes `object` in `folder`, for build_library to link.
  CommandResult build_object(const HostUnit& unit, const std::string& object,
                             const std::filesystem::path& folder, double timeout_s) const;

  // Everything besides the source that decides the library.
  std::string fingerprint(Prelude prelude) const;

 private:
  std::vector<std::string> common_arguments() const;
  CommandResult compile(const HostUnit& unit, const std::string& file_name,
                        const std::vector<std::string>& outputs,
                        const std::filesystem::path& folder, double timeout_s) const;

  Toolchain toolchain_;
  Cache cache_;
};

}  // namespace warpmark
