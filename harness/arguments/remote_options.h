#pragma once

#include <filesystem>
#include <string>

namespace warpmark {

// The `warpmark serve` that judges in place of this machine.
struct RemoteOptions {
  std::string url;
  // How long it may be away, once it has answered.
  double patience_s = 300;
  // Where its token may be kept. Empty for .env.
  std::filesystem::path env_file;
};

}  // namespace warpmark
