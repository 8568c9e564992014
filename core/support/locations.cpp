#include "core/support/locations.h"

#include <cstdlib>

#include "core/support/errors.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

// Every program, tests included, sits one folder below the root.
fs::path installation_root() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

fs::path path_from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fs::path() : fs::absolute(value);
}

}  // namespace

std::string warpmark_version() { return WARPMARK_VERSION; }

fs::path shared_path(const std::string& name) {
  return fs::weakly_canonical(installation_root() / "share/warpmark" / name);
}

fs::path helper_program(const std::string& name) { return installation_root() / "libexec" / name; }

fs::path cache_folder() {
  if (auto chosen = path_from_environment("WARPMARK_CACHE_DIR"); !chosen.empty()) return chosen;
  if (auto xdg = path_from_environment("XDG_CACHE_HOME"); !xdg.empty()) return xdg / "warpmark";
  if (auto home = path_from_environment("HOME"); !home.empty()) return home / ".cache/warpmark";
  throw UsageError("HOME is not set; set WARPMARK_CACHE_DIR to a folder for compiled code");
}

}  // namespace warpmark
