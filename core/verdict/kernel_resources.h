#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace warpmark {

// What ptxas gave one kernel on the target architecture.
struct KernelResources {
  int registers_per_thread = 0;
  int barriers = 0;
  std::int64_t static_shared_bytes = 0;
  // For each thread. The spills are sizes of instructions' operands, not counts of executions.
  std::int64_t stack_bytes = 0;
  std::int64_t spill_store_bytes = 0;
  std::int64_t spill_load_bytes = 0;
  // From __launch_bounds__; 0 without.
  int max_threads_per_block = 0;

  bool operator==(const KernelResources&) const = default;
};

// By the kernel's mangled name.
using ResourcesByKernel = std::map<std::string, KernelResources>;

void to_json(nlohmann::json& json, const KernelResources& resources);
void from_json(const nlohmann::json& json, KernelResources& resources);

}  // namespace warpmark
