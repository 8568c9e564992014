#include "evaluator/runner/runner_confinement.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "core/support/locations.h"
#include "device/cuda/cuda_driver.h"
#include "profiler/cupti_recorder.h"

namespace warpmark {
namespace {

// MKL, cuDNN and the driver load more libraries from beside their own when first used.
std::set<std::string> loaded_library_folders() {
  std::set<std::string> folders;
  const auto add_folder = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    const std::filesystem::path path = library->dlpi_name;
    if (path.is_absolute()) static_cast<std::set<std::string>*>(found)->insert(path.parent_path());
    return 0;
  };
  dl_iterate_phdr(add_folder, &folders);
  return folders;
}

// The judge can put a link in a path at any moment, so `path` becomes the name of a descriptor.
FileDescriptor pin_below(const std::filesystem::path& top, std::string& path) {
  auto pinned =
      FileDescriptor::checked(open(path.c_str(), O_PATH | O_CLOEXEC), "cannot open " + path);
  path = fmt::format("/proc/self/fd/{}", pinned.number());
  if (!std::filesystem::read_symlink(path).string().starts_with(top.string() + "/")) {
    throw std::runtime_error("a runner can have no folder outside its judge's");
  }
  return pinned;
}

}  // namespace

Confinement runner_confinement(const Settings& settings, const std::string& answer_folder) {
  Confinement confinement{.readable = {answer_folder, shared_path("gpus")}};
  if (cuda_index(settings.device)) {
    load_cuda_driver();
    load_cupti();
    confinement.may_use_gpu = true;
  } else {
    confinement.max_memory_bytes = physical_memory_bytes() / 2;
  }
  for (const std::string& folder : loaded_library_folders()) confinement.readable.push_back(folder);
  return confinement;
}

std::vector<FileDescriptor> keep_within(const Bounds& bounds, const std::string& answer_folder,
                                        Confinement& confinement) {
  if (confinement.may_use_gpu && !bounds.has_gpu) {
    throw std::runtime_error("a runner can have no GPU while its judge has none");
  }
  if (const char* models = std::getenv("HF_HUB_CACHE")) std::erase(confinement.readable, models);
  std::vector<FileDescriptor> pinned;
  // The first only: one of our own folders that it equals is readable anyway.
  if (const auto folder = std::ranges::find(confinement.readable, answer_folder);
      folder != confinement.readable.end()) {
    pinned.push_back(pin_below(bounds.workspace.root, *folder));
  }
  for (std::string& path : confinement.writable) {
    pinned.push_back(pin_below(bounds.workspace.scratch(), path));
  }
  return pinned;
}

}  // namespace warpmark
