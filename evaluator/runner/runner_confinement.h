#pragma once

#include <filesystem>
#include <string>

#include "core/settings/settings.h"
#include "sandbox/confinement/confinement.h"
#include "sandbox/file_descriptor.h"

namespace warpmark {

// What a runner needs in order to open its device and load one answer, and no more. For a GPU it
// loads the driver's and CUPTI's libraries, to learn where they are.
Confinement runner_confinement(const Settings& settings, const std::string& answer_folder);

// All of the cache that a supervisor's children can reach.
struct Workspace {
  std::filesystem::path root;

  // Copies of what was compiled for this job. They can only read it.
  std::filesystem::path compiled() const { return root / "compiled"; }
  std::filesystem::path scratch() const { return root / "scratch"; }
};

// What a supervisor allows its children.
struct Bounds {
  Workspace workspace;
  bool has_gpu = false;
};

// Cuts down a runner's confinement, which comes from a confined judge's `answer_folder` and setup.
// Throws if that asks for more than the judge has. Keep the result until the process is confined.
[[nodiscard]] std::vector<FileDescriptor> keep_within(const Bounds& bounds,
                                                      const std::string& answer_folder,
                                                      Confinement& confinement);

}  // namespace warpmark
