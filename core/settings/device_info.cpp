#include "core/settings/device_info.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <vector>

#include "core/settings/gpu_file.h"
#include "core/support/json.h"
#include "core/support/locations.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

std::vector<GpuSpec> described_gpus() {
  std::vector<GpuSpec> gpus;
  for (const auto& entry : std::filesystem::directory_iterator(shared_path("gpus"))) {
    if (entry.path().extension() == ".json") gpus.push_back(read_gpu_file(entry.path()));
  }
  return gpus;
}

std::string lookup_key(const std::string& name) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  return key;
}

}  // namespace

WARPMARK_DEFINE_JSON(GpuSpec, name, compute_capability, multiprocessors,
                     max_threads_per_multiprocessor, max_blocks_per_multiprocessor, clock_ghz,
                     memory_bandwidth_gb_per_s, memory_bus_bits, memory_bytes, l2_bytes,
                     max_shared_bytes_per_block, uuid, registers_per_multiprocessor,
                     shared_bytes_per_multiprocessor, reserved_shared_bytes_per_block,
                     fp32_flops_per_clock, fp64_flops_per_clock, tf32_tensor_flops_per_clock,
                     fp16_tensor_flops_per_clock)
WARPMARK_DEFINE_JSON(DeviceInfo, device, gpu, versions)

bool has_nvidia_driver() {
  // The second is how WSL shows a GPU.
  return std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg");
}

GpuSpec load_gpu_spec(const std::string& name) {
  std::set<std::string> known;
  for (const GpuSpec& gpu : described_gpus()) {
    if (lookup_key(gpu.name) == lookup_key(name)) return gpu;
    known.insert(gpu.name);
  }
  throw UsageError(fmt::format("unknown GPU '{}'; choose from {}", name, fmt::join(known, ", ")));
}

void adopt_arithmetic_rates(GpuSpec& gpu) {
  std::vector<GpuSpec> models = described_gpus();
  const auto differs = [&](const GpuSpec& model) {
    return model.compute_capability != gpu.compute_capability;
  };
  if (!std::ranges::all_of(models, differs)) std::erase_if(models, differs);
  for (const auto rate :
       {&GpuSpec::fp32_flops_per_clock, &GpuSpec::fp64_flops_per_clock,
        &GpuSpec::tf32_tensor_flops_per_clock, &GpuSpec::fp16_tensor_flops_per_clock}) {
    for (const GpuSpec& model : models) gpu.*rate = std::max(gpu.*rate, model.*rate);
  }
}

}  // namespace warpmark
