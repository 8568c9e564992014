#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace warpmark {

// A GPU's limits and peak rates: from the driver for a real one, from a data file otherwise.
struct GpuSpec {
  std::string name;
  // Major times ten plus minor: 90 is sm_90.
  int compute_capability = 0;
  int multiprocessors = 0;
  int max_threads_per_multiprocessor = 0;
  int max_blocks_per_multiprocessor = 0;
  double clock_ghz = 0;
  double memory_bandwidth_gb_per_s = 0;
  int memory_bus_bits = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t l2_bytes = 0;
  // With cudaFuncAttributeMaxDynamicSharedMemorySize; 48 KiB without.
  std::int64_t max_shared_bytes_per_block = 0;
  // "GPU-...", as nvidia-smi prints it. Empty for the virtual device.
  std::string uuid;
  int registers_per_multiprocessor = 0;
  std::int64_t shared_bytes_per_multiprocessor = 0;
  // What the driver takes of that for each resident block.
  std::int64_t reserved_shared_bytes_per_block = 0;
  // For each multiprocessor, at two for a multiply-add. The tensor cores' are for dense matrices
  // and float32 sums; bfloat16 runs as float16 does.
  double fp32_flops_per_clock = 0;
  double fp64_flops_per_clock = 0;
  double tf32_tensor_flops_per_clock = 0;
  double fp16_tensor_flops_per_clock = 0;

  bool operator==(const GpuSpec&) const = default;
};

// Where verdicts come from. Stored with each run.
struct DeviceInfo {
  // "virtual" or "cuda:N".
  std::string device;
  GpuSpec gpu;
  // Component to version: warpmark, libtorch, nvrtc, host_compiler and, on a GPU, cuda_driver.
  std::map<std::string, std::string> versions;

  bool operator==(const DeviceInfo&) const = default;
};

bool has_nvidia_driver();

// From the files in share/warpmark/gpus, whatever the name's case and spaces. Throws UsageError.
GpuSpec load_gpu_spec(const std::string& name);

// The driver does not tell the FLOPs for each clock. Sets the best among the data files of the same
// compute capability, or among all of them if there is none.
void adopt_arithmetic_rates(GpuSpec& gpu);

void to_json(nlohmann::json& json, const GpuSpec& gpu);
void from_json(const nlohmann::json& json, GpuSpec& gpu);
void to_json(nlohmann::json& json, const DeviceInfo& info);
void from_json(const nlohmann::json& json, DeviceInfo& info);

}  // namespace warpmark
