#include "compiler/toolchain/manifest.h"

#include "compiler/toolchain/artifacts.h"
#include "core/support/files.h"
#include "core/support/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(Manifest, device_names, missing_cuda_calls, kernels, nvcc_reason)

Manifest read_manifest(const std::filesystem::path& folder) {
  return Json::parse(read_file(folder / artifact::manifest));
}

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  write_file(folder / artifact::manifest, dump_json(manifest));
}

}  // namespace warpmark
