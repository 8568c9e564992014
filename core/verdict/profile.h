#pragma once

// Where a call's time goes. Both devices fill the same structure.

#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/support/enum_names.h"

namespace warpmark {

// Of a whole kernel or of one source line, summed over its warps and launches.
struct KernelCounters {
  std::uint64_t warp_instructions = 0;
  // 32 for each warp instruction if no lane is idle.
  std::uint64_t lane_instructions = 0;
  std::uint64_t branches = 0;
  std::uint64_t divergent_branches = 0;
  std::uint64_t global_requested_bytes = 0;
  // Of 32 bytes each.
  std::uint64_t global_sectors = 0;
  // Those of them that coalesced accesses would not have touched.
  std::uint64_t excess_sectors = 0;
  std::uint64_t shared_wavefronts = 0;
  // Those of them that bank conflicts add.
  std::uint64_t conflict_wavefronts = 0;

  KernelCounters& operator+=(const KernelCounters& other);
  bool operator==(const KernelCounters&) const = default;
};

struct LineProfile {
  // In the answer's file, from 1.
  int line = 0;
  KernelCounters counters;

  bool operator==(const LineProfile&) const = default;
};

// The launches of one kernel in one shape.
struct KernelProfile {
  // Without its parameters.
  std::string name;
  // Mangled.
  std::string symbol;
  // The answer's, as opposed to a library's.
  bool is_own = false;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint64_t launches = 0;
  double time_us = 0;

  std::uint32_t registers = 0;
  // For each block, static and dynamic.
  std::uint32_t shared_bytes = 0;
  // In the kernel's code, as ptxas counts them. Known for the answer's kernels alone.
  std::uint32_t spill_store_bytes = 0;
  std::uint32_t spill_load_bytes = 0;
  // The share of a multiprocessor's warps that can be resident, and what keeps it there.
  double occupancy = 0;
  std::string occupancy_limit;

  // The rest is empty where nothing counts.
  std::optional<KernelCounters> counters;
  // To and from device memory, with a cold cache.
  std::uint64_t memory_bytes = 0;
  // A GPU counts only those in float32, and none on its tensor cores.
  std::uint64_t flops = 0;
  std::uint64_t tensor_core_flops = 0;
  // Warp instructions by class.
  std::map<std::string, std::uint64_t> instruction_mix;
  // The worst few by each measure, in the order of the file.
  std::vector<LineProfile> lines;
  std::string diagnosis;
  // Its lines are then those of the answer's Python. Only the virtual device tells.
  bool is_triton = false;

  std::uint64_t blocks() const { return std::uint64_t{grid[0]} * grid[1] * grid[2]; }
  std::uint32_t threads_per_block() const { return block[0] * block[1] * block[2]; }
  bool operator==(const KernelProfile&) const = default;
};

// The calls of one LibTorch operator, or the copies or the fills.
struct OperatorProfile {
  std::string name;
  std::uint64_t calls = 0;
  std::uint64_t flops = 0;
  std::uint64_t bytes = 0;
  // On a GPU an operator has none: its kernels are listed instead.
  std::optional<double> time_us;

  bool operator==(const OperatorProfile&) const = default;
};

// One call of forward. Both lists have the costliest first.
struct CallProfile {
  std::vector<KernelProfile> kernels;
  std::vector<OperatorProfile> operators;
  // The entries that were cut from their ends.
  std::uint64_t omitted = 0;

  bool operator==(const CallProfile&) const = default;
};

// The least that the reference's work takes at the GPU's peak rates.
struct Roofline {
  // Inputs, weights and outputs, each moved once.
  std::uint64_t bytes = 0;
  std::uint64_t flops = 0;
  double memory_us = 0;
  double compute_us = 0;

  double bound_us() const { return memory_us > compute_us ? memory_us : compute_us; }
  bool operator==(const Roofline&) const = default;
};

enum class CounterSource { none, emulator, hardware };

template <>
struct EnumNames<CounterSource> {
  static constexpr std::string_view noun = "counter source";
  static constexpr std::array names{"none", "emulator", "hardware"};
};

struct Profile {
  // With `emulator`, every time in the profile is an estimate.
  CounterSource counter_source = CounterSource::none;
  // Why something is missing.
  std::vector<std::string> notes;
  CallProfile answer;
  CallProfile reference;
  Roofline roofline;
  // "memory-bound at 31% of peak: line 14 is uncoalesced"
  std::string diagnosis;

  bool operator==(const Profile&) const = default;
};

void to_json(nlohmann::json& json, const CallProfile& call);
void from_json(const nlohmann::json& json, CallProfile& call);
void to_json(nlohmann::json& json, const Profile& profile);
void from_json(const nlohmann::json& json, Profile& profile);

}  // namespace warpmark
